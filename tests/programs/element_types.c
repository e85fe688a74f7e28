/* Copies random bits with a kernel of each element type, and prints each copy. The length leaves
 * a short last chunk, and the bits include NaNs, infinities and subnormals.
 *
 *   trap   as a numerical program may, first make every floating-point exception fatal
 *   flush  as -ffast-math does, first flush subnormals to zero
 *   skip=N each copy starts N elements into its allocation */
#include <fenv.h>
#include <pmmintrin.h>
#include <stdint.h>

#include "support.h"

enum { ELEMENTS = 5003, TINY_BYTES = 512 };

static const struct {
    const char *mangled;
    unsigned size;
} types[] = {
    {"13__nv_fp8_e4m3", 1},
    {"13__nv_fp8_e5m2", 1},
    {"6__half", 2},
    {"13__nv_bfloat16", 2},
    {"f", 4},
    {"d", 8},
    {"s", 2},
    {"l", 8},
    {"c", 1},
};

static void copy_random_bits(const char *mangled, size_t size, size_t skipped)
{
    static unsigned char bits[ELEMENTS * sizeof(double)];
    static uint64_t state = 1;
    unsigned count = ELEMENTS;
    CUdeviceptr in;
    CUdeviceptr out;
    char symbol[64];

    for (size_t i = 0; i < size; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        bits[i] = (unsigned char)(state >> (i < TINY_BYTES ? 62 : 56));
    }
    CHECK(cuMemAlloc(&in, size));
    CHECK(cuMemAlloc(&out, skipped + size));
    out += skipped;
    CHECK(cuMemcpyHtoD(in, bits, size));
    snprintf(symbol, sizeof symbol, "_Z4copyI%sEvPT_PK%s_j", mangled, mangled[1] ? "S1" : "S0");
    CHECK(cuLaunchKernel(find_kernel(symbol), blocks_for(count), 1, 1, BLOCK, 1, 1, 0, NULL,
                         (void *[]){&out, &in, &count}, NULL));
    print_device(out, size);
}

int main(int argc, char **argv)
{
    (void)argc;
    if (has_word(argv, "trap"))
        feenableexcept(FE_INVALID | FE_OVERFLOW | FE_UNDERFLOW | FE_DIVBYZERO);
    if (has_word(argv, "flush"))
        _mm_setcsr(_mm_getcsr() | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
    start_cuda();
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        copy_random_bits(types[i].mangled, (size_t)ELEMENTS * types[i].size,
                         (size_t)option(argv, "skip", 0) * types[i].size);
    return 0;
}
