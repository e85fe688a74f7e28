#include "support.h"

void step(float first)
{
    start_cuda();
    CUdeviceptr values = new_floats(COUNT, first);

    increment(stream, values, COUNT, 0);
    print_device(values, BYTES);
}
