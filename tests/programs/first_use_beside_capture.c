/* The first work of the process runs while another stream captures in the strictest mode, so the
 * shim has to set itself up without breaking that capture. */
#include "support.h"

int main(void)
{
    CUdeviceptr values;

    start_cuda();
    CUstream side = new_stream();

    CHECK(cuMemAlloc(&values, BYTES));
    begin_capture();
    increment(stream, values, COUNT, 0);
    CHECK(cuMemsetD32Async(values, 0, COUNT, side));
    CUgraphExec exec = instantiate(end_capture());

    CHECK(cuStreamSynchronize(side));
    CHECK(cuGraphLaunch(exec, stream));
    print_device(values, BYTES);
    return 0;
}
