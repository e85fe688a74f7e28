#include "report/picture/series.h"

#include <inttypes.h>
#include <stdlib.h>

#include "report/picture/captions.h"
#include "report/picture/column.h"

enum { IDS, STEPS, REPLAYS, CAPTIONS, STANDINGS, FLAGS, ERRORS, COLUMN_COUNT };
enum { FLAG_IN_GRAPH = 1, FLAG_PARTLY = 2 };

static uint32_t gravest(const struct outturn *outturns, uint32_t begin, uint32_t end)
{
    uint32_t best = begin;

    for (uint32_t i = begin + 1; i < end; i++)
        if (outturns[i].standing != outturns[best].standing
                ? outturns[i].standing > outturns[best].standing
                : outturns[i].error > outturns[best].error)
            best = i;
    return best;
}

static void put_captions(cJSON *series, const struct captions *captions)
{
    cJSON *names = json_put(series, "names", cJSON_CreateArray());
    cJSON *places = json_put(series, "places", cJSON_CreateArray());

    for (uint32_t i = 0; i < captions->count; i++) {
        json_put(names, NULL, json_text(captions->each[i].name));
        json_put(places, NULL, json_text(captions->each[i].place ? captions->each[i].place : ""));
    }
}

cJSON *series_json(const struct verdict *verdict, const struct outturn *outturns,
                   uint32_t most_points)
{
    static const char *const keys[COLUMN_COUNT] = {
        "id_changes", "step_changes", "replay_changes", "captions", "standings", "flags", "errors"};
    const struct run *run = verdict->runs.replay;
    uint32_t group = run->op_count / most_points + 1;
    struct captions captions = captions_of(run);
    struct column columns[COLUMN_COUNT];
    cJSON *series = cJSON_CreateObject();

    columns_begin(columns, COLUMN_COUNT);
    for (uint64_t begin = 0; begin < run->op_count; begin += group) {
        uint32_t i =
            gravest(outturns, (uint32_t)begin, (uint32_t)smaller(begin + group, run->op_count));
        const struct op *op = &run->ops[i];

        column_add_change(&columns[IDS], op_id(run, op));
        column_add_change(&columns[STEPS], step_of(verdict->runs, op));
        column_add_change(&columns[REPLAYS], op->replay);
        column_add(&columns[CAPTIONS], "%" PRIu32, captions.of_op[i]);
        column_add(&columns[STANDINGS], "%d", outturns[i].standing);
        column_add(&columns[FLAGS], "%d",
                   (in_graph(op) ? FLAG_IN_GRAPH : 0) | (outturns[i].partly ? FLAG_PARTLY : 0));
        column_add(&columns[ERRORS], "%.3g", outturns[i].error);
    }
    columns_put(series, keys, columns, COLUMN_COUNT);
    json_put(series, "operations", json_count(run->op_count));
    json_put(series, "group", json_count(group));
    put_captions(series, &captions);
    captions_free(&captions);
    return series;
}
