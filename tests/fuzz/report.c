#include "fuzz.h"
#include "report/read/run.h"

/* The judge indexes by these, and checks nothing. */
static void require_sound_op(const struct run *run, const struct op *op)
{
    REQUIRE(op->launch < run->launch_count && op->site->graph <= run->graph_count);
    REQUIRE(op->next_launch == NO_OP || op->next_launch < run->op_count);
    REQUIRE(op_name(run, op) && region_count(op) <= MAX_REGIONS);
    for (uint32_t r = 0; r < region_count(op); r++) {
        const struct sighting *seen = &op->seen[r];

        REQUIRE(op_region(op, r)->owner < run->owner_count);
        REQUIRE(!changed(seen) || seen->written.end <= op_region(op, r)->size);
        REQUIRE(seen->writer == NO_OP || seen->writer < run->op_count);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = save_as("report.json", data, size);
    const struct op *op;
    struct run run;
    char *problem = run_read(path, &run);
    uint32_t op_count = problem ? 0 : run.op_count;

    for (uint32_t i = 0; i < op_count; i++)
        require_sound_op(&run, &run.ops[i]);
    free(problem);
    run_free(&run);
    if (op_count) {
        free(run_skim(path, 1 + size % op_count, 1, &run, &op));
        if (op)
            require_sound_op(&run, op);
        run_free(&run);
    }
    return 0;
}
