#include "report/cause/earlier.h"

enum { MOST_TRIED = 8 };

struct diagnosis earlier_find(struct verdict *verdict, struct examination *examination,
                              struct diagnosis first)
{
    struct trail *trail = &examination->survival.trail;
    struct survivor survivor = examination->survival.survivor;

    if (verdict->finding.inputs.state != INPUTS_DIFFER ||
        (first.strength >= STRENGTH_LIKELY && verdict->finding.origin.op))
        return first;
    trail_spread_back(trail);
    for (uint32_t i = 0, tried = 0; i < survivor.root && tried < MOST_TRIED; i++) {
        const struct difference *root = &trail->differences[i];

        if (!root->can_alarm || !root->buried)
            continue;
        struct finding finding = finding_for(
            verdict->runs, trail, (struct survivor){i, survivor.end_op, survivor.consequence});
        struct diagnosis diagnosis = diagnose(verdict, verdict->readings, root, &finding);

        tried++;
        if (diagnosis.strength >= STRENGTH_LIKELY && finding.origin.op) {
            finding_free(&verdict->finding);
            verdict->finding = finding;
            return diagnosis;
        }
        finding_free(&finding);
    }
    return first;
}
