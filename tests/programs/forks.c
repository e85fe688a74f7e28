/* Forks a child that exits normally: `before` CUDA is used, and then both use it, or `after`.
 * With `linger` the child outlives the parent, until the end of stdin. */
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

static void compute(void)
{
    CUdeviceptr values = new_floats(COUNT, 0);

    increment(stream, values, COUNT, 0);
    print_device(values, BYTES);
}

int main(int argc, char **argv)
{
    bool before = has_word(argv, "before");
    CUdeviceptr address;
    int status;

    (void)argc;
    if (!before) {
        start_cuda();
        compute();
    }
    pid_t child = fork();
    if (has_word(argv, "linger"))
        return child == 0 && getchar() != EOF;
    if (child == 0 && !before)
        return cuMemAlloc(&address, BYTES) != CUDA_ERROR_NOT_INITIALIZED;
    if (child != 0)
        REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    if (before)
        start_cuda();
    compute();
    return 0;
}
