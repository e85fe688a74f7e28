#include "trial.h"

#define SPIN                                                                                       \
    ".version 6.3\n.target sm_75\n.address_size 64\n"                                              \
    ".visible .entry spin(.param .u64 flag) {\n"                                                   \
    "  .reg .b64 %address; .reg .b32 %value; .reg .pred %unset;\n"                                 \
    "  ld.param.u64 %address, [flag];\n"                                                           \
    "again:\n"                                                                                     \
    "  ld.volatile.u32 %value, [%address]; setp.eq.u32 %unset, %value, 0; @%unset bra again;\n"    \
    "  ret; }\n"

size_t page;

static volatile unsigned *block_stream(bool spinning)
{
    unsigned *flag;
    CUmodule spinner;
    CUfunction spin;

    CHECK(cuMemAllocHost((void **)&flag, sizeof *flag));
    *flag = 0;
    if (!spinning) {
        CHECK(cuStreamWaitValue32(stream, (CUdeviceptr)flag, 1, CU_STREAM_WAIT_VALUE_EQ));
        return flag;
    }
    CHECK(cuModuleLoadData(&spinner, SPIN));
    CHECK(cuModuleGetFunction(&spin, spinner, "spin"));
    CHECK(cuLaunchKernel(spin, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&flag}, NULL));
    return flag;
}

void try_memory(char **argv, CUdeviceptr address, void (*release)(CUdeviceptr))
{
    CUdeviceptr values = new_floats(FEW, 1);
    volatile unsigned *flag = NULL;
    float result[FEW];

    scale(stream, address, values, 2, FEW);
    CHECK(cuMemcpyDtoHAsync(result, address, FEW_BYTES, stream));
    CHECK(cuStreamSynchronize(stream));
    print_hex(result, FEW_BYTES);

    begin_capture();
    increment(stream, values, FEW, address);
    CUgraphExec exec = instantiate(end_capture());

    if (has_word(argv, "blocked"))
        flag = block_stream(has_word(argv, "spinning"));
    CHECK(cuGraphLaunch(exec, stream));
    increment(stream, values, FEW, address);
    release(address);
    if (flag)
        *flag = 1;
    CHECK(cuGraphLaunch(exec, stream));
    increment(stream, values, FEW, address);
    print_device(values, FEW_BYTES);
}

static CUmemAllocationProp on_device(CUdevice device, CUmemAllocationHandleType handle_types)
{
    CUmemAllocationProp properties = {
        .type = CU_MEM_ALLOCATION_TYPE_PINNED,
        .requestedHandleTypes = handle_types,
        .location = {CU_MEM_LOCATION_TYPE_DEVICE, device},
    };

    CHECK(cuMemGetAllocationGranularity(&page, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    return properties;
}

CUmemGenericAllocationHandle new_page(CUdevice device, CUmemAllocationHandleType handle_types)
{
    CUmemAllocationProp properties = on_device(device, handle_types);
    CUmemGenericAllocationHandle handle;

    CHECK(cuMemCreate(&handle, page, &properties, 0));
    return handle;
}

CUdeviceptr map_page(CUmemGenericAllocationHandle handle)
{
    CUdeviceptr address;

    on_device(0, CU_MEM_HANDLE_TYPE_NONE);
    CHECK(cuMemAddressReserve(&address, page, 0, 0, 0));
    CHECK(cuMemMap(address, page, 0, handle, 0));
    return address;
}

void set_access(CUdeviceptr address, CUdevice device, CUmemAccess_flags flags)
{
    CUmemAccessDesc grant = {{CU_MEM_LOCATION_TYPE_DEVICE, device}, flags};

    CHECK(cuMemSetAccess(address, page, &grant, 1));
}
