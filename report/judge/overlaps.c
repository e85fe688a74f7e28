#include "report/judge/overlaps.h"

#include <inttypes.h>
#include <stdlib.h>

#include "report/judge/claims.h"
#include "report/judge/notes.h"
#include "report/read/alloc.h"
#include "report/read/clocks.h"

enum { KEPT_OVERLAPS = 100 };

struct search {
    struct run *run;
    struct verdict *verdict;
    struct claims *claims;
    uint32_t kept;
    bool noted;
};

static struct update update_by(const struct run *run, const struct op *op)
{
    return (struct update){
        .op = must_format("%s", op_name(run, op)),
        .replay = op->replay,
        .step = op->step,
        .in_graph = true,
    };
}

static struct phase phase_named(const char *name)
{
    return (struct phase){must_format("%s", name), false};
}

static void add_violation(struct search *search, struct clash clash)
{
    struct phases *phases = &search->run->phases;

    if (search->kept == KEPT_OVERLAPS) {
        phases->more++;
        return;
    }
    struct violation *violation = APPEND(phases->violations, phases->violation_count);

    search->kept++;
    *violation = (struct violation){
        .machine = must_format("graph overlap"),
        .by = update_by(search->run, clash.writers[0]),
        .set_by = update_by(search->run, clash.writers[1]),
        .next = phase_named("running"),
        .actual = phase_named("running"),
        .bytes = clash.bytes,
    };
    *APPEND(violation->expected, violation->expected_count) = phase_named("idle");
}

static void note_possible_order(struct search *search, struct clash clash)
{
    search->noted = true;
    notes_add(search->verdict,
              must_format("replays %" PRIu32 " and %" PRIu32 " overlapped and write the same "
                          "memory; nodes that wait or signal may order those writes from inside, "
                          "which was not checked",
                          clash.writers[1]->replay, clash.writers[0]->replay));
}

static void check_entry(uint32_t entering, const uint32_t *running, uint32_t running_count,
                        void *closure)
{
    struct search *search = closure;
    const struct run *run = search->run;
    const struct launch *later = &run->launches[entering];

    for (uint32_t i = 0; later->graph && i < running_count; i++) {
        const struct launch *earlier = &run->launches[running[i]];
        struct clash clash;

        if (!earlier->graph || !claims_clash(search->claims, later, earlier, &clash))
            continue;
        if (!clash.may_be_ordered) {
            add_violation(search, clash);
            return;
        }
        if (!search->noted)
            note_possible_order(search, clash);
    }
}

void overlaps_find(struct run *run, struct verdict *verdict)
{
    struct search search = {run, verdict, claims_create(run), 0, false};

    clocks_sweep(run, check_entry, &search);
    claims_free(search.claims);
}
