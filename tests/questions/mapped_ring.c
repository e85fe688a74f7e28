/* Does a release store to registered memory reach the host while its graph still runs, and does
 * that memory outlast a fork, a fault and a reset? */
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "graphs.h"

enum { PAGE = 4096, TRIES = 5000, PAYLOAD = 42 };

/* It publishes a payload, and then waits for the host's word. */
static const char code[] = ".version 6.3 .target sm_75 .address_size 64\n"
                           ".visible .entry publish(.param .u64 words) {\n"
                           ".reg .b64 %a; .reg .b32 %r; .reg .pred %p;\n"
                           "ld.param.u64 %a, [words];\n"
                           "mov.u32 %r, 42; st.global.u32 [%a], %r;\n"
                           "mov.u32 %r, 1; st.release.sys.global.u32 [%a+4], %r;\n"
                           "again: ld.acquire.sys.global.u32 %r, [%a+8];\n"
                           "setp.eq.u32 %p, %r, 0; @%p bra again; ret; }\n";

static bool child_reads(const atomic_uint *words)
{
    int status;

    if (fork() == 0)
        _exit(words[0] != PAYLOAD);
    return wait(&status) > 0 && status == 0;
}

int main(void)
{
    atomic_uint *words =
        mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CUdeviceptr on_device;
    CUmodule loaded;
    CUfunction publish;

    REQUIRE(words != MAP_FAILED);
    start_cuda();
    CHECK(cuMemHostRegister(words, PAGE, CU_MEMHOSTREGISTER_DEVICEMAP));
    CHECK(cuMemHostGetDevicePointer(&on_device, words, 0));
    CHECK(cuModuleLoadData(&loaded, code));
    CHECK(cuModuleGetFunction(&publish, loaded, "publish"));
    begin_capture();
    CHECK(cuLaunchKernel(publish, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&on_device}, NULL));
    CUgraphExec exec = instantiate(end_capture());

    for (int forked = 0; forked < 2; forked++) {
        words[0] = words[1] = words[2] = 0;
        CHECK(cuGraphLaunch(exec, stream));
        for (int i = 0; i < TRIES && !words[1]; i++)
            usleep(1000);
        answer_whether(forked ? "it still does after a fork" : "the store arrives mid-graph",
                       words[1] && words[0] == PAYLOAD);
        words[2] = 1;
        /* If the host's word went to a copy of the page, the kernel would never end. */
        alarm(20);
        CHECK(cuStreamSynchronize(stream));
        alarm(0);
        if (!forked)
            answer_whether("a forked child can read it", child_reads(words));
    }
    scale(stream, 64, on_device, 1, 1);
    answer_with_code("a fault", cuStreamSynchronize(stream));
    answer_whether("it is readable after the fault", words[0] == PAYLOAD);
    answer_with_code("a reset", cuDevicePrimaryCtxReset(0));
    answer_whether("it is readable after the reset", words[0] == PAYLOAD);
    return 0;
}
