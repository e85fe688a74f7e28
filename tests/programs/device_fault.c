/* After one good step, a kernel writes to an address that is not mapped, with `replay` in a graph.
 * The program prints the errors that it then meets, and exits with 0. */
#include "support.h"

enum { UNMAPPED = 0x1000 };

int main(int argc, char **argv)
{
    float result[COUNT];

    (void)argc;
    start_cuda();
    CUdeviceptr values = new_floats(COUNT, 0);
    bool replay = has_word(argv, "replay");

    increment(stream, values, COUNT, 0);
    print_device(values, BYTES);

    /* Held back, so that the fault cannot come before the launch has returned. */
    close_gate(stream);
    if (replay)
        begin_capture();
    scale(stream, UNMAPPED, values, 1, COUNT);
    if (replay)
        CHECK(cuGraphLaunch(instantiate(end_capture()), stream));
    open_gate();
    printf("%d\n", cuStreamSynchronize(stream));
    if (has_word(argv, "download"))
        printf("%d\n", cuMemcpyDtoH(result, values, BYTES));
    if (has_word(argv, "free"))
        printf("%d\n", cuMemFree(values));
    return 0;
}
