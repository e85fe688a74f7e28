/* report/inspect/map.c: each eager operation beside its counterpart, a line for each output. */
#include <inttypes.h>
#include <stdlib.h>

#include "report/inspect/describe.h"
#include "report/inspect/table.h"
#include "report/inspect/views.h"
#include "report/read/alloc.h"
#include "report/render/elements.h"

char *match_text(const struct match *match)
{
    const struct comparison *comparison = &match->comparison;

    if (match->eager < 0 || match->replay < 0)
        return must_format("only in the %s run", match->eager < 0 ? "replay" : "eager");
    uint64_t elements = match->region->size / dtype_size(comparison->dtype);

    if (comparison->agreement == NOT_COMPARED ||
        (comparison->agreement != DIFFERENT && comparison->compared >= elements))
        return must_format("%s", match_result(match));
    if (comparison->agreement != DIFFERENT)
        return must_format("equal in the %" PRIu64 " of %" PRIu64 " elements that were %s",
                           comparison->compared, elements,
                           comparison->partial ? "checked" : "written");
    char *count = difference_count_text(comparison);
    char *worst = comparison->wrong ? worst_element_text(match->region, comparison) : NULL;
    char *text = must_format("%s%s%s", count, worst ? "; " : "", worst ? worst : "");

    free(count);
    free(worst);
    return text;
}

static char *names_text(struct subjects subjects, const struct op *eager, const struct op *replay)
{
    const char *name = subject_short_name(subjects.eager, eager);
    const char *other = replay ? subject_short_name(subjects.replay, replay) : name;

    return strcmp(name, other) == 0 ? must_format("%s", name)
                                    : must_format("%s -> %s", name, other);
}

static char *numbers_text(const struct match *match)
{
    if (match->eager >= 0 && match->replay >= 0 && match->eager != match->replay)
        return must_format("%d -> %d", match->eager, match->replay);
    return must_format("%d", match->eager < 0 ? match->replay : match->eager);
}

/* `match` is NULL where there is no output to speak of. */
static void add_row(struct table *table, struct subjects subjects, const struct op *eager,
                    const struct match *match)
{
    const struct run *run = &subjects.replay->run;
    const struct op *replay = partner_in(subjects.replay, eager);
    bool is_node = replay && in_graph(replay);

    table_add(table, must_format("%" PRIu32, op_id(&subjects.eager->run, eager)));
    table_add(table, must_format("%" PRIu64, eager->step));
    table_add(table, replay ? must_format("%" PRIu32, op_id(run, replay)) : NULL);
    table_add(table, is_node ? must_format("%" PRIu32, replay->replay) : NULL);
    table_add(table,
              is_node ? must_format("%" PRIu32, run->graphs[replay->site->graph - 1].id) : NULL);
    table_add(table, is_node ? must_format("%" PRIu32, replay->site->node) : NULL);
    table_add(table, names_text(subjects, eager, replay));
    table_add(table, match ? numbers_text(match) : NULL);
    table_add(table, match    ? match_text(match)
                     : replay ? must_format("no output on record")
                              : must_format("no counterpart"));
}

static void tabulate(struct subjects subjects, struct selection eager, FILE *out)
{
    static const char *const titles[] = {"eager", "step",      "id",     "replay", "graph",
                                         "node",  "operation", "output", "result"};
    struct table table = TABLE(titles);
    struct matches matches;

    for (uint32_t i = 0; i < eager.count; i++) {
        matches.count = 0;
        if (eager.ops[i]->partner != NO_OP)
            mapping_match(subjects, eager.ops[i], ROLE_OUTPUT, &matches);
        if (!matches.count)
            add_row(&table, subjects, eager.ops[i], NULL);
        for (uint32_t m = 0; m < matches.count; m++)
            add_row(&table, subjects, eager.ops[i], &matches.items[m]);
    }
    table_print(&table, out);
}

void show_map(struct subjects subjects, struct selection eager, bool json, FILE *out)
{
    if (!json) {
        tabulate(subjects, eager, out);
        return;
    }
    struct json_list list = json_list_begin(out, "pairs");

    for (uint32_t i = 0; i < eager.count; i++)
        json_list_add(&list, describe_pairing(subjects, eager.ops[i]));
    json_list_end(&list);
}
