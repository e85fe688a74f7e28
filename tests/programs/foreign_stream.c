/* Gives a stream a memset, a graph and a download while another context is current. */
#include "support.h"

int main(void)
{
    CUcontext other;
    CUcontext current;
    float *result;

    start_cuda();
    CUdeviceptr in = new_floats(COUNT, 0);
    CUdeviceptr out = new_floats(COUNT, 0);

    CHECK(cuMemAllocHost((void **)&result, BYTES));
    begin_capture();
    scale(stream, out, in, 3, COUNT);
    CUgraphExec exec = instantiate(end_capture());

    /* The form of cuCtxCreate that every driver has. */
    CUresult (*create)(CUcontext *, unsigned, CUdevice) = NULL;
    CHECK(cuGetProcAddress("cuCtxCreate", (void **)&create, 3020, 0, NULL));
    CHECK(create(&other, 0, 0));
    CHECK(cuMemsetD32Async(in, 0x40000000, COUNT, stream));
    CHECK(cuGraphLaunch(exec, stream));
    CHECK(cuMemcpyDtoHAsync(result, out, BYTES, stream));
    CHECK(cuStreamSynchronize(stream));
    print_hex(result, BYTES);
    CHECK(cuCtxGetCurrent(&current));
    REQUIRE(current == other);
    return 0;
}
