#include "report/judge/peers.h"

#include <inttypes.h>
#include <stdlib.h>

#include "report/read/alloc.h"
#include "report/read/names.h"

static bool are_peers(const struct verdict *a, const struct verdict *b)
{
    return processes_may_share(&a->runs.replay->process, &b->runs.replay->process);
}

/* A rank that reads back less often counts fewer steps, and one with no graph no replays. */
static bool is_no_later(const struct finding *cause, const struct finding *effect)
{
    return cause->eager->step <= effect->eager->step ||
           (cause->replay->replay && cause->replay->replay <= effect->replay->replay);
}

static bool is_explained(const struct verdict *victim, const struct verdict *verdicts,
                         uint32_t count)
{
    for (const struct verdict *peer = verdicts; peer < verdicts + count; peer++)
        if (peer->outcome == OUTCOME_DIVERGED && !peer->finding.from_peer &&
            are_peers(victim, peer) && is_no_later(&peer->finding, &victim->finding))
            return true;
    return false;
}

/* The first difference that a peer left in shared memory in the latest step up to the victim's. */
static void blame_an_offer(const struct verdict *victim, struct verdict *verdicts, uint32_t count)
{
    const char *collective = op_name(victim->runs.eager, victim->finding.eager);
    struct verdict *culprit = NULL;
    uint32_t offer = NO_DIFFERENCE;
    uint64_t latest = 0;

    for (struct verdict *peer = verdicts; peer < verdicts + count; peer++)
        for (uint32_t i = 0; are_peers(victim, peer) && i < peer->trail.count; i++) {
            const struct op *op = &peer->runs.eager->ops[peer->trail.differences[i].op];

            if (peer->trail.differences[i].offered && op->step > latest &&
                op->step <= victim->finding.eager->step &&
                strcmp(op_name(peer->runs.eager, op), collective) != 0) {
                culprit = peer;
                offer = i;
                latest = op->step;
            }
        }
    if (culprit)
        verdict_blame_offer(culprit, offer);
}

static const struct verdict *find_unclear_peer(const struct verdict *victim,
                                               const struct verdict *verdicts, uint32_t count)
{
    for (const struct verdict *peer = verdicts; peer < verdicts + count; peer++)
        if (peer->outcome == OUTCOME_INCONCLUSIVE && peer->given_other_work &&
            are_peers(victim, peer))
            return peer;
    return NULL;
}

static void excuse(struct verdict *victim, const struct verdict *peer)
{
    char *name = short_name(op_name(victim->runs.replay, victim->finding.replay));

    verdict_give_up(
        victim, (struct obstacle){
                    must_format("%s differs in step %" PRIu64 ", but it takes data from "
                                "rank %" PRIu32 ", whose runs part by then",
                                name, victim->finding.eager->step, peer->runs.replay->process.rank),
                    must_format("%s", peer->obstacle.advice),
                });
    free(name);
}

void peers_trace(struct verdict *verdicts, uint32_t count)
{
    for (struct verdict *victim = verdicts; victim < verdicts + count; victim++) {
        if (victim->outcome != OUTCOME_DIVERGED || !victim->finding.from_peer ||
            is_explained(victim, verdicts, count))
            continue;
        if (!find_unclear_peer(victim, verdicts, count))
            blame_an_offer(victim, verdicts, count);
        const struct verdict *unclear = find_unclear_peer(victim, verdicts, count);

        if (unclear && unclear != victim)
            excuse(victim, unclear);
    }
    for (struct verdict *victim = verdicts; victim < verdicts + count; victim++)
        if (victim->outcome == OUTCOME_DIVERGED && victim->finding.from_peer)
            victim->finding.explained_by_peer = is_explained(victim, verdicts, count);
}

/* Ranks run alike, so this orders their operations within a step. */
static uint32_t place_in_step(const struct verdict *verdict)
{
    const struct op *op = verdict->finding.eager;
    uint32_t place = 0;

    for (const struct op *earlier = op;
         earlier > verdict->runs.eager->ops && earlier[-1].step == op->step; earlier--)
        place += op_kind(&earlier[-1]) == OP_KERNEL;
    return place;
}

bool peers_went_wrong_sooner(const struct verdict *a, const struct verdict *b)
{
    const struct finding *first = &a->finding;
    const struct finding *second = &b->finding;

    if (first->explained_by_peer != second->explained_by_peer)
        return second->explained_by_peer;
    if (first->eager->step != second->eager->step)
        return first->eager->step < second->eager->step;
    return place_in_step(a) < place_in_step(b);
}
