/* Doubles an array with one launch, reached in the way that the argument names, and prints it. */
#include <dlfcn.h>

#include "support.h"

#undef cuGetProcAddress
CUresult cuGetProcAddress(const char *name, void **entry, int version, cuuint64_t flags);
__typeof__(cuLaunchKernel) cuLaunchKernel_ptsz;

enum { VERSION = 12040 };

static void *from_dlsym(const char *name)
{
    return dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
}

static void *from_resolver(__typeof__(cuGetProcAddress_v2) *resolver, const char *name, int flags)
{
    void *entry;

    CHECK(resolver(name, &entry, VERSION, flags, NULL));
    return entry;
}

static void *find_launch(char **argv)
{
    bool per_thread = has_word(argv, "per-thread");
    int flags = per_thread ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM : 0;
    void *entry = per_thread ? cuLaunchKernel_ptsz : cuLaunchKernel;

    if (has_word(argv, "dlsym"))
        return from_dlsym(per_thread ? "cuLaunchKernel_ptsz" : "cuLaunchKernel");
    if (has_word(argv, "resolver"))
        CHECK(cuGetProcAddress("cuLaunchKernel", &entry, VERSION, flags));
    if (has_word(argv, "resolver-v2"))
        return from_resolver(cuGetProcAddress_v2, "cuLaunchKernel", flags);
    /* As the runtime does: one dlsym, and then the resolver is asked for itself. */
    if (has_word(argv, "runtime"))
        return from_resolver(
            from_resolver(from_dlsym("cuGetProcAddress_v2"), "cuGetProcAddress", 0),
            "cuLaunchKernel", flags);
    return entry;
}

static CUfunction from_library(void)
{
    CUlibrary library;
    CUkernel kernel;

    CHECK(cuLibraryLoadFromFile(&library, kernels_path(), NULL, NULL, 0, NULL, NULL, 0));
    CHECK(cuLibraryGetKernel(&kernel, library, SCALE));
    return (CUfunction)kernel;
}

int main(int argc, char **argv)
{
    (void)argc;
    start_cuda();
    struct {
        CUdeviceptr out, in;
        float factor;
        unsigned count;
    } args = {new_floats(COUNT, -1000), new_floats(COUNT, 1), 2, COUNT};
    size_t size = sizeof args;
    void *params[] = {&args.out, &args.in, &args.factor, &args.count};
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &args, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    CUlaunchConfig config = {blocks_for(COUNT), 1, 1, BLOCK, 1, 1, 0, NULL, NULL, 0};
    CUfunction kernel = has_word(argv, "library") ? from_library() : find_kernel(SCALE);
    __typeof__(cuLaunchKernel) *launch = find_launch(argv);
    bool packed = has_word(argv, "extra");

    if (has_word(argv, "cooperative"))
        CHECK(cuLaunchCooperativeKernel(kernel, config.gridDimX, 1, 1, BLOCK, 1, 1, 0, 0, params));
    else if (has_word(argv, "config"))
        CHECK(cuLaunchKernelEx(&config, kernel, packed ? NULL : params, packed ? extra : NULL));
    else
        CHECK(launch(kernel, config.gridDimX, 1, 1, BLOCK, 1, 1, 0, NULL, packed ? NULL : params,
                     packed ? extra : NULL));
    /* The arguments are the program's to reuse once the call has returned. */
    args.factor = 0;
    print_device(args.out, BYTES);
    return 0;
}
