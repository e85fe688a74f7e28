/* Makes calls that the driver refuses, prints each answer, and then does some proper work. */
#include "support.h"

int main(void)
{
    float host[COUNT] = {0};
    CUgraph graph;

    start_cuda();
    CUdeviceptr values = new_floats(COUNT, 0);
    CUfunction kernel = find_kernel(SCALE);
    void *params[] = {&values, &values, &(float){2}, &(unsigned){COUNT}};

    printf("%d\n", cuLaunchKernel(kernel, 1, 1, 1, 4096, 1, 1, 0, stream, params, NULL));
    printf("%d\n", cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL));
    printf("%d\n", cuLaunchKernel(NULL, 1, 1, 1, 1, 1, 1, 0, stream, params, NULL));
    printf("%d\n", cuMemcpyHtoD(0, host, BYTES));
    printf("%d\n", cuMemcpyDtoHAsync(host, 0, BYTES, stream));
    printf("%d\n", cuMemsetD32(values + 1, 0, 1));
    printf("%d\n", cuMemFree(values + 4));
    printf("%d\n", cuGraphLaunch(NULL, stream));

    begin_capture();
    printf("%d\n", cuStreamSynchronize(stream));
    printf("%d\n", cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, params, NULL));
    printf("%d\n", cuStreamEndCapture(stream, &graph));

    increment(stream, values, COUNT, 0);
    print_device(values, BYTES);
    return 0;
}
