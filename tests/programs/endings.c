/* Each step runs scale, add, culprit and increment, and prints the result. After two, it ends
 * badly.
 *
 *   kill, segv, _exit     the process ends that way, 200 ms later; with `stuck`, in a third step
 *   assert, stray, hang   culprit does that in a third step. The program aborts as soon as it
 *                         hears of a fault, and prints "waiting" in a hang
 *   replay                the kernels run in a graph; with `child`, in one inside another
 *   branch                increment runs beside culprit, not after it
 *   overtake              in a hang, another stream first finishes a step of its own
 *   factor=N              for scale, in place of 3 */
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "support.h"

enum { GO_ON, ASSERT, STRAY, HANG };

static char **words;
static CUdeviceptr x, y, z, order, other;
static CUfunction culprit;
static CUstream side;
static CUgraphExec exec;

static void load_culprit(void)
{
    char *beside = strdup(kernels_path());
    char path[PATH_MAX];
    CUmodule own;

    snprintf(path, sizeof path, "%s/endings.ptx", dirname(beside));
    free(beside);
    CHECK(cuModuleLoad(&own, path));
    CHECK(cuModuleGetFunction(&culprit, own, "_Z7culpritPfPVKj"));
}

static void follow(CUstream first, CUstream then)
{
    CUevent event;

    CHECK(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    CHECK(cuEventRecord(event, first));
    CHECK(cuStreamWaitEvent(then, event, 0));
}

static void compute(void)
{
    bool branches = has_word(words, "branch");

    scale(stream, y, x, (float)option(words, "factor", 3), COUNT);
    add(stream, z, x, y, COUNT);
    if (branches)
        follow(stream, side);
    CHECK(cuLaunchKernel(culprit, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&z, &order}, NULL));
    increment(branches ? side : stream, x, COUNT, 0);
    if (branches)
        follow(side, stream);
}

static CUgraphExec capture(void)
{
    CUgraph outer;
    CUgraphNode holder;

    begin_capture();
    compute();
    CUgraph graph = end_capture();

    if (!has_word(words, "child"))
        return instantiate(graph);
    CHECK(cuGraphCreate(&outer, 0));
    CHECK(cuGraphAddChildGraphNode(&holder, outer, NULL, 0, graph));
    return instantiate(outer);
}

static void launch_step(unsigned what, bool held)
{
    CHECK(cuMemsetD32Async(order, what, 1, stream));
    if (held)
        close_gate(stream);
    if (exec)
        CHECK(cuGraphLaunch(exec, stream));
    else
        compute();
}

static void overtake(void)
{
    float result[COUNT];

    increment(side, other, COUNT, 0);
    CHECK(cuMemcpyDtoHAsync(result, other, BYTES, side));
    CHECK(cuStreamSynchronize(side));
    print_hex(result, BYTES);
}

static void end_on_device(unsigned what)
{
    /* Held back, so that a fault cannot come before the launches have returned. */
    launch_step(what, true);
    open_gate();
    if (has_word(words, "overtake"))
        overtake();
    if (what == HANG) {
        puts("waiting");
        fflush(stdout);
    }
    if (cuStreamSynchronize(stream) != CUDA_SUCCESS)
        abort();
}

static void end_on_host(void)
{
    if (has_word(words, "stuck"))
        launch_step(GO_ON, true);
    usleep(200 * 1000);
    if (has_word(words, "_exit"))
        _exit(3);
    signal(SIGSEGV, SIG_DFL);
    raise(has_word(words, "segv") ? SIGSEGV : SIGKILL);
}

int main(int argc, char **argv)
{
    (void)argc;
    words = argv;
    REQUIRE(setrlimit(RLIMIT_CORE, &(struct rlimit){0}) == 0);
    start_cuda();
    load_culprit();
    side = new_stream();
    x = new_floats(COUNT, 0);
    y = new_floats(COUNT, 0);
    z = new_floats(COUNT, 0);
    other = new_floats(COUNT, 1000);
    order = new_floats(1, 0);
    exec = has_word(argv, "replay") ? capture() : NULL;
    for (int step = 0; step < 2; step++) {
        launch_step(GO_ON, false);
        print_device(z, BYTES);
    }
    if (has_word(argv, "kill") || has_word(argv, "segv") || has_word(argv, "_exit"))
        end_on_host();
    end_on_device(has_word(argv, "assert")  ? ASSERT
                  : has_word(argv, "stray") ? STRAY
                  : has_word(argv, "hang")  ? HANG
                                            : GO_ON);
    print_device(z, BYTES);
    return 0;
}
