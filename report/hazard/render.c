#include "report/hazard/render.h"

#include <inttypes.h>
#include <stdlib.h>

#include "report/read/alloc.h"
#include "report/read/names.h"
#include "report/render/layout.h"
#include "report/render/whereabouts.h"

enum { MOST_LINES = 3 };

static const struct {
    const char *name;
    const char *predicate;
} kinds[HAZARD_KIND_COUNT] = {
    [HAZARD_ESCAPE] = {"escaped-launch", "shares memory with a launch that missed its graph"},
    [HAZARD_FREED] = {"freed-memory", "uses freed memory"},
    [HAZARD_HOST_BUFFER] = {"dead-host-buffer", "uses a dead host buffer"},
    [HAZARD_DESTROYED] = {"destroyed-resource", "needs something that was destroyed"},
    [HAZARD_RACE] = {"unordered-nodes", "races with another node"},
    [HAZARD_NOT_FINITE] = {"not-finite", "gives values that are not finite"},
};

static const char *const release_calls[RELEASE_KIND_COUNT] = {
    [RELEASE_ALLOCATION] = "free",      [RELEASE_MAPPING] = "unmap",
    [RELEASE_BLOCK] = "tensor free",    [RELEASE_VARIABLE] = "module unload",
    [RELEASE_PINNED] = "host free",     [RELEASE_STACK] = "function return",
    [RELEASE_HEAP] = "host free",       [RELEASE_PAGES] = "host free",
    [RELEASE_MODULE] = "module unload", [RELEASE_LIBRARY] = "library unload",
    [RELEASE_EVENT] = "event destroy",
};

static uint64_t step_in(const struct verdict *verdict, const struct graph_hazard *hazard)
{
    return hazard->op ? step_of(verdict->runs, hazard->op) : hazard->step;
}

static char *summarise(const struct verdict *verdict, const struct graph_hazard *hazard)
{
    enum cause cause = hazard_cause(hazard);

    return must_format("%s at %s in replay %" PRIu32 " (step %" PRIu64 ")",
                       cause == CAUSE_UNKNOWN ? kinds[hazard->kind].name : cause_names[cause],
                       brief_name(hazard->name).text, hazard->replay, step_in(verdict, hazard));
}

static void print_origin(FILE *out, const struct graph_hazard *hazard)
{
    const struct run *run = hazard->run;
    char *place = hazard->origin    ? operation_place_text(run, hazard->origin)
                  : hazard->release ? label_text(run, hazard->release->label)
                                    : NULL;

    if (place)
        print_item(out, "origin",
                   must_format("%s, %s",
                               hazard->origin ? brief_name(op_name(run, hazard->origin)).text
                                              : release_calls[hazard->release->kind],
                               place));
    free(place);
}

void print_graph_hazard(FILE *out, const char *heading, const struct verdict *verdict)
{
    const struct graph_hazard *hazard = &verdict->graph_hazards.items[0];
    char *place = hazard->op ? operation_place_text(hazard->run, hazard->op)
                             : label_text(hazard->run, hazard->label);

    print_headline(out, heading,
                   must_format("%s %s in replay %" PRIu32 " (step %" PRIu64 ")",
                               brief_name(hazard->name).text, kinds[hazard->kind].predicate,
                               hazard->replay, step_in(verdict, hazard)));
    if (place)
        print_item(out, "where", place);
    print_item(out, "cause", must_format("%s", cause_names[hazard_cause(hazard)]));
    print_item(out, "evidence", must_format("%s", hazard->evidence));
    print_origin(out, hazard);
    if (hazard->replays > 1)
        print_item(out, "repeats",
                   must_format("in %" PRIu32 " replays, up to replay %" PRIu32, hazard->replays,
                               hazard->last_replay));
    if (hazard->alike)
        print_item(out, "alike",
                   must_format("%" PRIu32 " more, from the same code or on the same bytes",
                               hazard->alike));
    print_item(out, "fix", must_format("%s", hazard->advice));
}

void print_graph_hazards_briefly(FILE *out, const struct verdict *verdict, uint32_t first)
{
    const struct graph_hazards *hazards = &verdict->graph_hazards;

    for (uint32_t i = first; i < hazards->finding_count && i < first + MOST_LINES; i++)
        print_brief_item(out, i > first ? "" : "hazards", summarise(verdict, &hazards->items[i]));
    if (hazards->finding_count > first + MOST_LINES)
        print_item(out, "",
                   must_format("%" PRIu32 " more; --json lists them",
                               hazards->finding_count - first - MOST_LINES));
}

/* `op` is NULL for a call or a node that is no operation, or one that never ran. */
static cJSON *event_json(const struct run *run, const struct op *op, const char *name,
                         struct label label, uint64_t step, uint32_t replay)
{
    cJSON *object = cJSON_CreateObject();
    char *brief = short_name(name);

    json_put(object, "id", op ? json_count(op_id(run, op)) : cJSON_CreateNull());
    json_put(object, "step", json_count(step));
    json_put(object, "replay", json_count(replay));
    json_put(object, "op", json_text(name));
    json_put(object, "short_op", json_text(brief));
    if (op) {
        whereabouts_put(object, run, op);
        tracing_put(object, run, op);
    } else {
        label_put(object, run, label);
    }
    free(brief);
    return object;
}

static cJSON *origin_json(const struct verdict *verdict, const struct graph_hazard *hazard)
{
    const struct op *op = hazard->origin;
    const struct release *release = hazard->release;

    if (!op && !release)
        return cJSON_CreateNull();
    cJSON *object = op ? event_json(hazard->run, op, op_name(hazard->run, op), op->site->label,
                                    step_of(verdict->runs, op), op->replay)
                       : event_json(hazard->run, NULL, release_calls[release->kind], release->label,
                                    release->at.step, release->at.replays);

    json_put(object, "in_graph", cJSON_CreateBool(op && in_graph(op)));
    json_put(object, "run", json_text("replay"));
    json_put(object, "uncertain", cJSON_CreateFalse());
    return object;
}

cJSON *graph_hazard_json(const struct verdict *verdict, const struct graph_hazard *hazard)
{
    cJSON *object = event_json(hazard->run, hazard->op, hazard->name, hazard->label,
                               step_in(verdict, hazard), hazard->replay);

    json_put(object, "in_graph", cJSON_CreateTrue());
    json_put(object, "cause", json_text(cause_names[hazard_cause(hazard)]));
    json_put(object, "also_possible", cJSON_CreateArray());
    json_put(object, "hazard", json_text(kinds[hazard->kind].name));
    json_put(object, "run", json_text("replay"));
    json_put(object, "origin", origin_json(verdict, hazard));
    json_put(object, "replays", json_count(hazard->replays));
    json_put(object, "last_replay", json_count(hazard->last_replay));
    json_put(object, "alike", json_count(hazard->alike));
    if (hazard->bytes.begin < hazard->bytes.end) {
        json_put(object, "at", json_hex(hazard->bytes.begin));
        json_put(object, "bytes", json_count(hazard->bytes.end - hazard->bytes.begin));
    }
    json_put(object, "evidence", json_text(hazard->evidence));
    json_put(object, "advice", json_text(hazard->advice));
    return object;
}
