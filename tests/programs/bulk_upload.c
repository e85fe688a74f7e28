/* Loads weights: pieces=N different uploads of kib=N each, with no pause. Then it computes. */
#include "support.h"

int main(int argc, char **argv)
{
    size_t size = (size_t)option(argv, "kib", 64) << 10;
    unsigned *piece = calloc(1, size);
    CUdeviceptr weights;

    (void)argc;
    REQUIRE(piece);
    start_cuda();
    CHECK(cuMemAlloc(&weights, size));
    for (unsigned i = 0; i < option(argv, "pieces", 100); i++) {
        piece[0] = i;
        CHECK(cuMemcpyHtoDAsync(weights, piece, size, stream));
    }
    free(piece);

    CUdeviceptr values = new_floats(COUNT, 0);
    increment(stream, values, COUNT, 0);
    print_device(values, BYTES);
    return 0;
}
