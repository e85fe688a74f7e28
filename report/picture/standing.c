#include "report/picture/standing.h"

#include "report/read/alloc.h"

const char *const standing_names[STANDING_COUNT] = {
    "not reached", "no counterpart", "no output", "unchecked", "equal", "rounding", "differs",
};

static enum standing standing_of(const struct op *op, const struct reading *reading)
{
    if (!reading->examined)
        return in_graph(op) ? STANDING_UNCHECKED : STANDING_UNPAIRED;
    if (reading->agreement == DIFFERENT)
        return STANDING_DIFFERS;
    if (reading->agreement != NOT_COMPARED)
        return reading->error > 0 ? STANDING_ROUNDING : STANDING_EQUAL;
    return reading->check == CHECK_NONE || op->around ? STANDING_UNCHECKED : STANDING_NO_OUTPUT;
}

/* Where the comparison stopped before the end of the run. */
static uint32_t count_reached(const struct verdict *verdict)
{
    const struct run *run = verdict->runs.replay;
    bool stopped = is_alone(verdict->runs) && verdict->outcome == OUTCOME_DIVERGED;
    uint32_t end = run->op_count;

    if (!verdict->readings)
        return end;
    while (end > 0 && !verdict->readings[end - 1].examined)
        stopped |= run->ops[--end].partner != NO_OP;
    return stopped ? end : run->op_count;
}

struct outturn *outturns_of(const struct verdict *verdict)
{
    const struct run *run = verdict->runs.replay;
    struct outturn *outturns = must_alloc(run->op_count, sizeof *outturns);
    uint32_t reached = count_reached(verdict);

    for (uint32_t i = 0; i < reached; i++) {
        struct reading reading = verdict->readings ? verdict->readings[i] : (struct reading){0};

        outturns[i] = (struct outturn){standing_of(&run->ops[i], &reading), reading.error,
                                       reading.check == CHECK_PARTLY};
        if (!verdict->readings && !is_alone(verdict->runs))
            outturns[i].standing = STANDING_UNCHECKED;
    }
    /* At its own turn, a slight difference still passed for rounding. */
    for (uint32_t n = 0; n < finding_count(verdict); n++) {
        const struct finding *finding = nth_finding(verdict, n);
        struct outturn *outturn = &outturns[finding->replay - run->ops];

        outturn->standing = STANDING_DIFFERS;
        outturn->error = (float)comparison_error(&finding->comparison);
    }
    return outturns;
}
