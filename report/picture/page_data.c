#include "report/picture/page_data.h"

#include <stdlib.h>

#include "report/picture/account.h"
#include "report/picture/heat_map.h"
#include "report/picture/route.h"
#include "report/picture/series.h"
#include "report/read/alloc.h"
#include "report/read/names.h"
#include "report/render/whereabouts.h"

/* These keep the page small enough to attach. The first finding of the lead gets the most. */
enum { LEAD_POINTS = 200000, OTHER_POINTS = 200000, LEAST_POINTS = 2000 };
enum { LEAD_CELLS = 16384, OTHER_CELLS = 4096 };

static cJSON *items_json(const struct items *items)
{
    cJSON *array = cJSON_CreateArray();

    for (const struct item *item = items->items; item < items->items + items->count; item++) {
        cJSON *object = json_put(array, NULL, cJSON_CreateObject());

        json_put(object, "label", shown_json(item->label));
        json_put(object, "text", shown_json(item->text));
        json_put(object, "is_headline", cJSON_CreateBool(item->is_headline));
        json_put(object, "is_variables", cJSON_CreateBool(item->is_variables));
    }
    return array;
}

static cJSON *stop_json(struct runs runs, const struct stop *stop)
{
    static const char *const roles[ROLE_COUNT] = {"eager writer", "origin", "victim", "reader"};
    const struct run *run = run_of_stop(runs, stop);
    cJSON *object = cJSON_CreateObject();
    char *name = short_name(op_name(run, stop->op));
    char *place = whereabouts_text(run, stop->op);

    json_put(object, "role", json_text(roles[stop->role]));
    json_put(object, "name", shown_json(name));
    json_put(object, "full_name", shown_json(op_name(run, stop->op)));
    json_put(object, "place", shown_json(place));
    json_put(object, "id", json_count(op_id(run, stop->op)));
    json_put(object, "step", json_count(step_of(runs, stop->op)));
    json_put(object, "replay", json_count(stop->op->replay));
    json_put(object, "in_graph", cJSON_CreateBool(in_graph(stop->op)));
    json_put(object, "is_eager", cJSON_CreateBool(stop->is_eager));
    json_put(object, "uncertain", cJSON_CreateBool(stop->uncertain));
    json_put(object, "left_out", json_count(stop->left_out));
    free(name);
    free(place);
    return object;
}

static cJSON *finding_json(struct runs runs, const struct finding *finding, uint32_t most_cells)
{
    struct route route = route_of(runs, finding);
    cJSON *object = cJSON_CreateObject();
    cJSON *stops = json_put(object, "stops", cJSON_CreateArray());

    for (uint32_t i = 0; i < route.count; i++)
        json_put(stops, NULL, stop_json(runs, &route.stops[i]));
    json_put(object, "cause", json_text(cause_names[finding->cause]));
    json_put(object, "reached", json_count(finding->path.reached));
    json_put(object, "host_read", cJSON_CreateBool(finding->consequence == CONSEQUENCE_HOST_READ));
    json_put(object, "inputs_equal", cJSON_CreateBool(finding->inputs.state <= INPUTS_ROUNDED));
    json_put(object, "input_is_leftover",
             cJSON_CreateBool(finding->inputs.state == INPUTS_DIFFER_ELSEWHERE));
    json_put(object, "in_place", cJSON_CreateBool(finding->inputs.in_place));
    json_put(object, "output", heat_map_json(runs, finding, OVERLAY_OUTPUT, most_cells));
    if (finding->inputs.state >= INPUTS_DIFFER_ELSEWHERE)
        json_put(object, "input", heat_map_json(runs, finding, OVERLAY_INPUT, most_cells));
    return object;
}

static cJSON *recording_json(const struct run *run)
{
    cJSON *object = cJSON_CreateObject();

    json_put(object, "path", shown_json(run->path));
    json_put(object, "started", shown_json(run->process.started));
    json_put(object, "rank", json_count(run->process.rank));
    json_put(object, "device", json_count(run->gpu.ordinal));
    json_put(object, "operations", json_count(run->op_count));
    json_put(object, "replays", json_count(run->replays));
    return object;
}

static cJSON *process_json(struct story story, uint32_t process)
{
    const struct ruling *ruling = story.ruling;
    const struct verdict *verdict = &ruling->verdicts[process];
    bool leads = process == ruling->lead;
    struct account account = account_of(story, process);
    struct outturn *outturns = outturns_of(verdict);
    cJSON *object = cJSON_CreateObject();
    cJSON *findings = json_put(object, "findings", cJSON_CreateArray());

    for (uint32_t n = 0; n < shown_finding_count(verdict); n++)
        json_put(findings, NULL,
                 finding_json(verdict->runs, nth_finding(verdict, n),
                              leads && n == 0 ? LEAD_CELLS : OTHER_CELLS));
    json_put(object, "items", items_json(&account.items));
    json_put(object, "answer", account_json(&account));
    json_put(object, "replay", recording_json(verdict->runs.replay));
    if (!is_alone(verdict->runs))
        json_put(object, "eager", recording_json(verdict->runs.eager));
    json_put(object, "series",
             series_json(verdict, outturns,
                         leads ? LEAD_POINTS
                               : (uint32_t)larger(LEAST_POINTS, OTHER_POINTS / ruling->count)));
    free(outturns);
    account_free(&account);
    return object;
}

cJSON *page_data(struct story story)
{
    const struct ruling *ruling = story.ruling;
    cJSON *data = cJSON_CreateObject();
    cJSON *processes = json_put(data, "processes", cJSON_CreateArray());

    for (uint32_t n = 0; n < ruling->count; n++)
        json_put(processes, NULL, process_json(story, nth_process(ruling, n)));
    json_put(data, "of_probes", cJSON_CreateBool(story.of_probes));
    json_put(data, "version", json_text(PHASESHIM_VERSION));
    return data;
}
