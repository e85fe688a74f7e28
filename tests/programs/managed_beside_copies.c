/* Writes to managed memory after copies and memsets of other memory, with no wait. That is allowed
 * on any GPU, as long as no kernel runs.
 *
 *   async    the download is asynchronous
 *   replay   the copy and the memset run in a graph */
#include "support.h"

int main(int argc, char **argv)
{
    CUdeviceptr managed;
    float *result;

    (void)argc;
    start_cuda();
    CUdeviceptr source = new_floats(COUNT, 1);
    CUdeviceptr target = new_floats(COUNT, 0);

    CHECK(cuMemAllocHost((void **)&result, BYTES));
    CHECK(cuMemAllocManaged(&managed, BYTES, CU_MEM_ATTACH_GLOBAL));
    if (has_word(argv, "replay"))
        begin_capture();
    CHECK(cuMemcpyDtoDAsync(target, source, BYTES, stream));
    CHECK(cuMemsetD32Async(target, 0, 1, stream));
    if (has_word(argv, "replay"))
        CHECK(cuGraphLaunch(instantiate(end_capture()), stream));
    if (has_word(argv, "async"))
        CHECK(cuMemcpyDtoHAsync(result, target, BYTES, stream));
    memset((void *)managed, 0, BYTES);
    CHECK(cuStreamSynchronize(stream));
    if (!has_word(argv, "async"))
        CHECK(cuMemcpyDtoH(result, target, BYTES));
    print_hex(result, BYTES);
    return 0;
}
