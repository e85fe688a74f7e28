/* Puts the kind of memory that the first argument names through try_memory. */
#include "trial.h"

#undef cuCtxCreate
CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device);

#define VARIABLES                                                                                  \
    ".version 6.3\n.target sm_75\n.address_size 64\n"                                              \
    ".visible .global .align 4 .b8 plain[16];\n"                                                   \
    ".visible .global .attribute(.managed) .align 4 .b8 managed[16];\n"

static void *host;
static CUmodule variables;
static CUlibrary library;
static CUcontext other;
static CUmemoryPool pool;

static CUdeviceptr on_device(void)
{
    CUdeviceptr address;

    CHECK(cuMemHostGetDevicePointer(&address, host, 0));
    return address;
}

static CUdeviceptr registered(void)
{
    host = aligned_alloc(4096, 4096);
    REQUIRE(host);
    CHECK(cuMemHostRegister(host, FEW_BYTES, CU_MEMHOSTREGISTER_DEVICEMAP));
    return on_device();
}

static CUdeviceptr write_combined(void)
{
    CHECK(cuMemHostAlloc(&host, FEW_BYTES,
                         CU_MEMHOSTALLOC_WRITECOMBINED | CU_MEMHOSTALLOC_DEVICEMAP));
    return on_device();
}

static CUdeviceptr managed_with(unsigned flags)
{
    CUdeviceptr address;

    CHECK(cuMemAllocManaged(&address, FEW_BYTES, flags));
    return address;
}

static CUdeviceptr managed(void)
{
    return managed_with(CU_MEM_ATTACH_GLOBAL);
}

static CUdeviceptr managed_for_stream(void)
{
    CUdeviceptr address = managed_with(CU_MEM_ATTACH_HOST);

    CHECK(cuStreamAttachMemAsync(stream, address, 0, CU_MEM_ATTACH_SINGLE));
    return address;
}

static CUdeviceptr pinned(void)
{
    CHECK(cuMemAllocHost(&host, FEW_BYTES));
    return (CUdeviceptr)host;
}

static CUdeviceptr plain(void)
{
    CUdeviceptr address;

    CHECK(cuMemAlloc(&address, FEW_BYTES));
    return address;
}

static CUdeviceptr pooled(void)
{
    CUdeviceptr address;

    CHECK(cuMemAllocAsync(&address, FEW_BYTES, NULL));
    CHECK(cuStreamSynchronize(NULL));
    return address;
}

static CUdeviceptr in_other_context(CUdevice device, CUdeviceptr (*acquire)(void))
{
    CHECK(cuCtxCreate_v2(&other, 0, device));
    CUdeviceptr address = acquire();

    CHECK(cuCtxPopCurrent(&other));
    return address;
}

static CUdeviceptr others_pinned(void)
{
    return in_other_context(0, pinned);
}

static CUdeviceptr others_managed(void)
{
    return in_other_context(0, managed);
}

static CUdeviceptr pooled_in_dead_context(void)
{
    CUdeviceptr address = in_other_context(0, pooled);

    CHECK(cuCtxDestroy(other));
    return address;
}

static CUdeviceptr pooled_without_context(void)
{
    CUdeviceptr address;

    CHECK(cuCtxSetCurrent(NULL));
    CHECK(cuMemAllocAsync(&address, FEW_BYTES, stream));
    CHECK(cuCtxSetCurrent(context));
    return address;
}

static CUdeviceptr peers(void)
{
    CUdeviceptr address = in_other_context(1, plain);

    CHECK(cuCtxEnablePeerAccess(other, 0));
    return address;
}

static void set_pool_access(CUmemAccess_flags flags)
{
    CHECK(cuMemPoolSetAccess(pool, &(CUmemAccessDesc){{CU_MEM_LOCATION_TYPE_DEVICE, 0}, flags}, 1));
}

static CUdeviceptr peers_pool_opened_after(void)
{
    CUdeviceptr address = in_other_context(1, pooled);

    CHECK(cuDeviceGetDefaultMemPool(&pool, 1));
    set_pool_access(CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    return address;
}

static CUdeviceptr peers_pool_opened_before(void)
{
    CHECK(cuDeviceGetDefaultMemPool(&pool, 1));
    set_pool_access(CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    return in_other_context(1, pooled);
}

static CUdeviceptr mapped(void)
{
    CUdeviceptr address = map_page(new_page(0, CU_MEM_HANDLE_TYPE_NONE));

    set_access(address, 0, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    return address;
}

static CUdeviceptr peers_mapping(void)
{
    CUdeviceptr address = map_page(new_page(1, CU_MEM_HANDLE_TYPE_NONE));

    set_access(address, 0, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    /* Another device's access, coming and going, leaves this one's alone. */
    set_access(address, 1, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    set_access(address, 1, CU_MEM_ACCESS_FLAGS_PROT_NONE);
    return address;
}

static CUlibrary new_library(void)
{
    CUlibrary loaded;

    CHECK(cuLibraryLoadData(&loaded, VARIABLES, NULL, NULL, 0, NULL, NULL, 0));
    return loaded;
}

static CUdeviceptr variable_of_module(void)
{
    CUdeviceptr address;

    CHECK(cuModuleGetGlobal(&address, NULL, variables, "plain"));
    /* It does not take the variable along. */
    CHECK(cuLibraryUnload(new_library()));
    return address;
}

static CUdeviceptr modules(void)
{
    CHECK(cuModuleLoadData(&variables, VARIABLES));
    return variable_of_module();
}

static CUdeviceptr library_modules(void)
{
    library = new_library();
    CHECK(cuLibraryGetModule(&variables, library));
    return variable_of_module();
}

static CUdeviceptr librarys(void)
{
    CUdeviceptr address;
    size_t size;

    library = new_library();
    CHECK(cuLibraryGetGlobal(&address, &size, library, "plain"));
    return address;
}

static CUdeviceptr librarys_managed(void)
{
    CUdeviceptr address;

    library = new_library();
    CHECK(cuLibraryGetManaged(&address, NULL, library, "managed"));
    return address;
}

#define RELEASE(name, ...)                                                                         \
    static void name(CUdeviceptr address)                                                          \
    {                                                                                              \
        (void)address;                                                                             \
        __VA_ARGS__;                                                                               \
    }

RELEASE(unregister, CHECK(cuMemHostUnregister(host)))
RELEASE(free_host, CHECK(cuMemFreeHost(host)))
RELEASE(free_now, CHECK(cuMemFree(address)))
RELEASE(free_elsewhere, CHECK(cuMemFreeAsync(address, new_stream())))
RELEASE(attach_to_host, CHECK(cuStreamAttachMemAsync(new_stream(), address, 0, CU_MEM_ATTACH_HOST)))
RELEASE(destroy_other, CHECK(cuCtxDestroy(other)))
RELEASE(disable_peer, CHECK(cuCtxDisablePeerAccess(other)))
RELEASE(close_pool, set_pool_access(CU_MEM_ACCESS_FLAGS_PROT_NONE))
RELEASE(unmap, CHECK(cuMemUnmap(address, page)))
RELEASE(revoke, set_access(address, 0, CU_MEM_ACCESS_FLAGS_PROT_NONE))
RELEASE(unload_module, CHECK(cuModuleUnload(variables)))
RELEASE(unload_library, CHECK(cuLibraryUnload(library)))
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
RELEASE(detach_other, CHECK(cuCtxPushCurrent(other)), CHECK(cuCtxDetach(other)))

static const struct {
    const char *name;
    CUdeviceptr (*acquire)(void);
    void (*release)(CUdeviceptr);
} sources[] = {
    {"registered", registered, unregister},
    {"write-combined", write_combined, free_host},
    {"managed-for-stream", managed_for_stream, free_now},
    {"managed-then-for-host", managed, attach_to_host},
    {"others-pinned", others_pinned, destroy_other},
    {"others-pinned-detached", others_pinned, detach_other},
    {"others-managed", others_managed, destroy_other},
    {"pool", pooled, free_elsewhere},
    {"pool-of-dead-context", pooled_in_dead_context, free_elsewhere},
    {"pool-without-context", pooled_without_context, free_elsewhere},
    {"mapped", mapped, unmap},
    {"module", modules, unload_module},
    {"library", librarys, unload_library},
    {"library-module", library_modules, unload_library},
    {"library-managed", librarys_managed, unload_library},
    {"peer", peers, disable_peer},
    {"peer-destroyed", peers, destroy_other},
    {"peer-pool-before", peers_pool_opened_before, close_pool},
    {"peer-pool-after", peers_pool_opened_after, close_pool},
    {"peer-mapped", peers_mapping, revoke},
};

int main(int argc, char **argv)
{
    REQUIRE(argc > 1);
    start_cuda();
    for (size_t i = 0; i < sizeof sources / sizeof *sources; i++)
        if (strcmp(sources[i].name, argv[1]) == 0)
            try_memory(argv, sources[i].acquire(), sources[i].release);
    return 0;
}
