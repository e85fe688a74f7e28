/* Three times over: makes a context, works in it, and ends it by `reset`, `release` or `destroy`.
 * A pointer from the last context is passed along, and never followed.
 *
 *   unseen   get the primary context as NVIDIA's runtime may, by no entry that can be hooked */
#include <dlfcn.h>

#include "support.h"

#undef cuCtxCreate
CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device);

static void make_context(char **argv)
{
    __typeof__(cuDevicePrimaryCtxRetain) *retain = cuDevicePrimaryCtxRetain;
    void *libc = dlopen("libc.so.6", RTLD_NOW);
    __typeof__(dlsym) *plain_dlsym = dlsym(libc, "dlsym");

    if (has_word(argv, "unseen"))
        retain = plain_dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuDevicePrimaryCtxRetain");
    if (has_word(argv, "destroy"))
        CHECK(cuCtxCreate_v2(&context, 0, 0));
    else
        CHECK(retain(&context, 0));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuModuleLoad(&module, kernels_path()));
    stream = new_stream();
}

int main(int argc, char **argv)
{
    CUdeviceptr stale = 0;

    (void)argc;
    CHECK(cuInit(0));
    for (int round = 0; round < 3; round++) {
        make_context(argv);
        CUdeviceptr values = new_floats(COUNT, (float)round);

        begin_capture();
        increment(stream, values, COUNT, stale);
        CHECK(cuGraphLaunch(instantiate(end_capture()), stream));
        increment(stream, values, COUNT, stale);
        print_device(values, BYTES);
        stale = new_floats(COUNT, 0);

        if (has_word(argv, "destroy"))
            CHECK(cuCtxDestroy(context));
        else if (has_word(argv, "release"))
            CHECK(cuDevicePrimaryCtxRelease(0));
        else
            CHECK(cuDevicePrimaryCtxReset(0));
    }
    return 0;
}
