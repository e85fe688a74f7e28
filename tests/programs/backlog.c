/* Queues launches=N increments, as kernels or with `replay` as graphs, on a stream that cannot
 * move until all are queued. So a launch that waited for the device would never return. Then it
 * prints the result. */
#include "support.h"

enum { ELEMENTS = 1024 };

int main(int argc, char **argv)
{
    (void)argc;
    start_cuda();
    CUdeviceptr values = new_floats(ELEMENTS, 0);

    begin_capture();
    increment(stream, values, ELEMENTS, 0);
    CUgraphExec exec = instantiate(end_capture());

    close_gate(stream);
    for (unsigned i = 0; i < option(argv, "launches", 100); i++) {
        if (has_word(argv, "replay"))
            CHECK(cuGraphLaunch(exec, stream));
        else
            increment(stream, values, ELEMENTS, 0);
    }
    open_gate();
    print_device(values, ELEMENTS * sizeof(float));
    return 0;
}
