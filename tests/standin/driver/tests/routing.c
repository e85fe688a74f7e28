/* cuGetProcAddress and the exports. */
#include "fixture.h"

#include <cudaTypedefs.h>
#include <dlfcn.h>

enum { PER_THREAD = CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM };

static void assert_routes(const char *name, int version, cuuint64_t flags, const char *symbol)
{
    CUdriverProcAddressQueryResult status;
    void *address;

    OK(cuGetProcAddress(name, &address, version, flags, &status));
    cr_assert_eq(status, CU_GET_PROC_ADDRESS_SUCCESS, "%s at %d", name, version);
    cr_assert_eq(address, dlsym(RTLD_DEFAULT, symbol), "%s at %d is not %s", name, version, symbol);
}

static void assert_lacks(const char *name, int version, cuuint64_t flags,
                         CUdriverProcAddressQueryResult expected)
{
    CUdriverProcAddressQueryResult status;
    void *address = &address;

    OK(cuGetProcAddress(name, &address, version, flags, &status));
    cr_assert_null(address, "%s", name);
    cr_assert_eq(status, expected, "%s", name);
}

Test(routing, the_version_picks_the_form)
{
    assert_routes("cuGraphInstantiate", 10000, 0, "cuGraphInstantiate");
    assert_routes("cuGraphInstantiate", 12000, 0, "cuGraphInstantiate_v2");
    assert_routes("cuGraphAddKernelNode", 11080, 0, "cuGraphAddKernelNode");
    assert_routes("cuGraphAddKernelNode", 12000, 0, "cuGraphAddKernelNode_v2");
    assert_routes("cuGraphGetEdges", 12020, 0, "cuGraphGetEdges");
    assert_routes("cuGraphGetEdges", 12030, 0, "cuGraphGetEdges_v2");
    assert_routes("cuCtxCreate", 11040, 0, "cuCtxCreate_v3");
    assert_routes("cuCtxSynchronize", 12090, 0, "cuCtxSynchronize");
    assert_routes("cuCtxSynchronize", 13000, 0, "cuCtxSynchronize_v2");
    assert_routes("cuGetProcAddress", 12000, 0, "cuGetProcAddress_v2");
}

Test(routing, the_flags_pick_the_default_stream)
{
    void *address;

    assert_routes("cuLaunchKernel", 12000, 1, "cuLaunchKernel");
    assert_routes("cuLaunchKernel", 12000, 2, "cuLaunchKernel_ptsz");
    assert_routes("cuLaunchKernel", 12000, 3, "cuLaunchKernel_ptsz");
    assert_routes("cuMemcpyHtoD", 12000, PER_THREAD, "cuMemcpyHtoD_v2_ptds");
    assert_routes("cuStreamGetCaptureInfo", 12030, PER_THREAD, "cuStreamGetCaptureInfo_v3_ptsz");
    assert_routes("cuMemAlloc", 12000, PER_THREAD, "cuMemAlloc_v2");
    assert_lacks("cuLaunchKernel", 4000, PER_THREAD, CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT);
    RETURNS(cuGetProcAddress("cuLaunchKernel", &address, 12000, 4, NULL), CUDA_ERROR_INVALID_VALUE);
}

Test(routing, only_base_names_are_found)
{
    assert_lacks("cuMemAlloc_v2", 12000, 0, CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
    assert_lacks("cuLaunchKernel_ptsz", 12000, 0, CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
    assert_lacks("", 0, 0, CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
    assert_lacks("cuFuncGetParamInfo", 12030, 0, CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT);
}

Test(routing, a_refusal_leaves_the_pointer_alone)
{
    PFN_cuGetProcAddress_v11030 old_form = dlsym(RTLD_DEFAULT, "cuGetProcAddress");
    void *address = &address;

    RETURNS(old_form("cuNothing", &address, 12000, 0), CUDA_ERROR_NOT_FOUND);
    RETURNS(cuGetProcAddress("cuInit", &address, 13010, 0, NULL), CUDA_ERROR_INVALID_VALUE);
    cr_assert_eq(address, &address);
}

Test(routing, every_export_has_an_address_of_its_own)
{
    static const struct row {
        const char *name;
        const char *symbol;
        int version;
        int flags;
    } rows[] = {
#define ENTRY(name, suffix, version, ...) {#name, #name #suffix, version, 0},
#define BARE_ENTRY(name, suffix, version, needs) {#name, #name #suffix, version, 0},
#define STUB(name, suffix, version) {#name, #name #suffix, version, 0},
#define STREAM_ENTRY(name, suffix, version, twin, twin_version, ...)                               \
    {#name, #name #suffix, version, 0}, {#name, #name #suffix #twin, twin_version, PER_THREAD},
#include "../entries.def"
    };

    for (const struct row *row = rows; row < rows + sizeof(rows) / sizeof(*rows); row++) {
        Dl_info found;

        assert_routes(row->name, row->version, row->flags, row->symbol);
        cr_assert(dladdr(dlsym(RTLD_DEFAULT, row->symbol), &found));
        cr_assert_str_eq(found.dli_sname, row->symbol);
    }
}
