/* Checks a graph of two updates through the C API. The third replay follows a stray update.
 * With `record` the program goes on; with `reset` it resets the context after the trap. */
#include <phaseshim.h>
#include <unistd.h>

#include "support.h"

#define CHECK_API(call) require((call) == 0, phaseshim_error(), __LINE__)

enum { IDLE, LOADED };

static void check_refusals(phaseshim_checker *checker)
{
    phaseshim_checker *none;

    REQUIRE(phaseshim_checker_create(NULL, 99, 0, 0, &none) && !none);
    REQUIRE(strstr(phaseshim_error(), "no CUDA device 99"));
    REQUIRE(phaseshim_checker_create(NULL, 0, 0, 64, &none) && strstr(phaseshim_error(), "0x40"));
    REQUIRE(phaseshim_checker_reset(NULL, stream) && strstr(phaseshim_error(), "NULL"));
    REQUIRE(phaseshim_checker_read(checker, stream, NULL, NULL, NULL));
    REQUIRE(strstr(phaseshim_error(), "being captured"));
}

static void check_default_stream_beside_capture(phaseshim_checker *checker)
{
    CUstream blocking;
    CUgraph graph;

    CHECK(cuStreamCreate(&blocking, CU_STREAM_DEFAULT));
    CHECK(cuStreamBeginCapture(blocking, CU_STREAM_CAPTURE_MODE_GLOBAL));
    REQUIRE(phaseshim_checker_read(checker, NULL, NULL, NULL, NULL));
    REQUIRE(strstr(phaseshim_error(), "default stream"));
    REQUIRE(phaseshim_checker_reset(checker, NULL));
    CHECK(cuStreamEndCapture(blocking, &graph));
    CHECK(cuGraphDestroy(graph));
    CHECK(cuStreamDestroy(blocking));
}

static void print_state(phaseshim_checker *checker)
{
    int32_t phase;
    int enabled;
    uint64_t violations;

    CHECK_API(phaseshim_checker_read(checker, stream, &phase, &enabled, &violations));
    printf("phase %d, enabled %d, violations %d\n", phase, enabled, (int)violations);
}

int main(int argc, char **argv)
{
    unsigned flags = has_word(argv, "record") ? PHASESHIM_RECORD_AND_CONTINUE : 0;
    phaseshim_checker *checker;
    phaseshim_checker *spare;

    (void)argc;
    start_cuda();
    CUdeviceptr values = new_floats(COUNT, 0);

    CHECK_API(phaseshim_checker_create("kv", PHASESHIM_CURRENT_DEVICE, IDLE, flags, &checker));
    CHECK_API(phaseshim_checker_name_phase(checker, LOADED, "LOADED"));
    check_default_stream_beside_capture(checker);
    begin_capture();
    CHECK_API(phaseshim_checker_update(checker, IDLE, LOADED, "load", stream));
    increment(stream, values, COUNT, 0);
    CHECK_API(phaseshim_checker_update(checker, LOADED, IDLE, NULL, stream));
    /* None of these may break the capture. */
    check_refusals(checker);
    CHECK_API(phaseshim_checker_create(NULL, 0, 0, 0, &spare));
    phaseshim_checker_destroy(spare);
    CUgraphExec exec = instantiate(end_capture());

    print_state(checker);
    CHECK_API(phaseshim_checker_enable_assert(checker, stream));
    for (int replay = 1; replay <= 4; replay++) {
        if (replay == 3 && !has_word(argv, "fixed"))
            CHECK_API(phaseshim_checker_update(checker, IDLE, LOADED, "stray", stream));
        CHECK(cuGraphLaunch(exec, stream));
        CUresult result = cuStreamSynchronize(stream);

        printf("replay %d: %d\n", replay, result);
        fflush(stdout);
        if (result != CUDA_SUCCESS && has_word(argv, "reset"))
            cuDevicePrimaryCtxReset(0);
        if (result != CUDA_SUCCESS)
            _exit(3);
    }
    print_state(checker);
    phaseshim_checker_destroy(checker);
    CHECK(cuGraphLaunch(exec, stream));
    CHECK(cuStreamSynchronize(stream));
    return 0;
}
