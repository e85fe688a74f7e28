/* Doubles an array with one launch, reached in the way that the argument names, and prints it. */
#include <dlfcn.h>

#include "support.h"

#undef cuGetProcAddress
CUresult cuGetProcAddress(const char *name, void **entry, int version, cuuint64_t flags);
__typeof__(cuLaunchKernel) cuLaunchKernel_ptsz;
__typeof__(cuLaunchKernelEx) cuLaunchKernelEx_ptsz;
__typeof__(cuLaunchCooperativeKernel) cuLaunchCooperativeKernel_ptsz;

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

static CUfunction from_list_of_library(void)
{
    CUlibrary library;
    CUkernel kernels[64];
    unsigned count;
    const char *name;

    CHECK(cuLibraryLoadFromFile(&library, kernels_path(), NULL, NULL, 0, NULL, NULL, 0));
    CHECK(cuLibraryGetKernelCount(&count, library));
    REQUIRE(count <= sizeof kernels / sizeof *kernels);
    CHECK(cuLibraryEnumerateKernels(kernels, count, library));
    while (count--) {
        CHECK(cuKernelGetName(&name, kernels[count]));
        if (strcmp(name, SCALE) == 0)
            return (CUfunction)kernels[count];
    }
    return NULL;
}

static CUfunction choose_kernel(char **argv)
{
    CUfunction kernel = has_word(argv, "library") ? from_library() : find_kernel(SCALE);

    if (has_word(argv, "converted"))
        CHECK(cuKernelGetFunction(&kernel, (CUkernel)kernel));
    return has_word(argv, "listed") ? from_list_of_library() : kernel;
}

/* Returns how many there are. */
static unsigned choose_attributes(char **argv, CUlaunchAttribute *attribute)
{
    if (has_word(argv, "cluster"))
        *attribute = (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                         .value.clusterDim = {2, 1, 1}};
    else if (has_word(argv, "programmatic"))
        *attribute =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                .value.programmaticStreamSerializationAllowed = 1};
    else if (has_word(argv, "cooperative"))
        *attribute =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    else
        return 0;
    return 1;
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
    CUlaunchAttribute attribute;
    CUlaunchConfig config = {blocks_for(COUNT),
                             1,
                             1,
                             BLOCK,
                             1,
                             1,
                             0,
                             NULL,
                             &attribute,
                             choose_attributes(argv, &attribute)};
    CUfunction kernel = choose_kernel(argv);
    __typeof__(cuLaunchKernel) *launch = find_launch(argv);
    bool packed = has_word(argv, "extra");
    bool per_thread = has_word(argv, "per-thread");

    if (has_word(argv, "config"))
        CHECK((per_thread ? cuLaunchKernelEx_ptsz : cuLaunchKernelEx)(
            &config, kernel, packed ? NULL : params, packed ? extra : NULL));
    else if (has_word(argv, "cooperative"))
        CHECK((per_thread ? cuLaunchCooperativeKernel_ptsz : cuLaunchCooperativeKernel)(
            kernel, config.gridDimX, 1, 1, BLOCK, 1, 1, 0, 0, params));
    else
        CHECK(launch(kernel, config.gridDimX, 1, 1, BLOCK, 1, 1, 0, NULL, packed ? NULL : params,
                     packed ? extra : NULL));
    /* The arguments are the program's to reuse once the call has returned. */
    args.factor = 0;
    print_device(args.out, BYTES);
    return 0;
}
