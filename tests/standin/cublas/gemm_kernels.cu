/* The GEMM kernels. One thread computes one element of C, with no barrier, which is what the CPU
 * runs fastest. The variants are equally right and differ only in the order of their additions. */
#include "gemm_kernels.h"

#define DEVICE __attribute__((device, always_inline)) inline
#define KERNEL extern "C" __attribute__((global)) void

namespace
{

template <typename Native> struct Plain {
    using Stored = Native;
    using Sum = Native;

    static DEVICE Sum widen(Stored value)
    {
        return value;
    }

    static DEVICE Stored narrow(Sum value)
    {
        return value;
    }
};

struct Float16 {
    using Stored = unsigned short;
    using Sum = float;

    static DEVICE Sum widen(Stored bits)
    {
        float value;
        asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
        return value;
    }

    static DEVICE Stored narrow(Sum value)
    {
        Stored bits;
        asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
        return bits;
    }
};

/* sm_75 has no instruction for these conversions. */
struct BFloat16 {
    using Stored = unsigned short;
    using Sum = float;

    static DEVICE Sum widen(Stored bits)
    {
        return __builtin_bit_cast(float, unsigned{bits} << 16);
    }

    static DEVICE Stored narrow(Sum value)
    {
        if (__builtin_isnan(value))
            return 0x7fff;
        unsigned bits = __builtin_bit_cast(unsigned, value);
        unsigned tie_to_even = bits >> 16 & 1;
        return (bits + 0x7fff + tie_to_even) >> 16;
    }
};

/* The products [begin, end), dealt in turn to `Lanes` partial sums. */
template <typename Type, int Lanes>
DEVICE typename Type::Sum dot(const typename Type::Stored *a, long long a_stride,
                              const typename Type::Stored *b, long long b_stride, int begin,
                              int end)
{
    typename Type::Sum total = 0;

#pragma nounroll
    for (int lane = 0; lane < Lanes; lane++) {
        typename Type::Sum partial = 0;
#pragma nounroll
        for (int i = begin + lane; i < end; i += Lanes)
            partial += Type::widen(a[i * a_stride]) * Type::widen(b[i * b_stride]);
        total += partial;
    }
    return total;
}

template <typename Type, int Lanes, bool SplitK>
DEVICE void gemm(const void *all_a, const void *all_b, void *all_c, const gemm_shape &shape)
{
    using Stored = typename Type::Stored;
    using Sum = typename Type::Sum;

    unsigned element = __nvvm_read_ptx_sreg_ctaid_x() * __nvvm_read_ptx_sreg_ntid_x() +
                       __nvvm_read_ptx_sreg_tid_x();
    unsigned batch = __nvvm_read_ptx_sreg_ctaid_y();
    int row = element % shape.m;
    int column = element / shape.m;
    if (column >= shape.n)
        return;

    auto *a = static_cast<const Stored *>(all_a) + batch * shape.a.batch + row * shape.a.row;
    auto *b = static_cast<const Stored *>(all_b) + batch * shape.b.batch + column * shape.b.column;
    auto *c = static_cast<Stored *>(all_c) + batch * shape.c.batch + row * shape.c.row +
              column * shape.c.column;

    Sum sum = 0;
    int slice = SplitK ? GEMM_SLICE : shape.k;
#pragma nounroll
    for (int begin = 0; begin < shape.k; begin += slice) {
        int end = shape.k - begin < slice ? shape.k : begin + slice;
        sum += dot<Type, Lanes>(a, shape.a.column, b, shape.b.row, begin, end);
    }
    sum *= static_cast<Sum>(shape.alpha);
    /* With a beta of zero C may hold anything, NaN included. */
    if (shape.beta != 0)
        sum += static_cast<Sum>(shape.beta) * Type::widen(*c);
    *c = Type::narrow(sum);
}

} // namespace

/* cuBLAS passes its pointers both ways: as arguments, and inside a structure. */
#define GEMM_TAKING_POINTERS(name, Type, lanes, split_k)                                           \
    KERNEL name(const void *a, const void *b, void *c, gemm_shape shape)                           \
    {                                                                                              \
        gemm<Type, lanes, split_k>(a, b, c, shape);                                                \
    }
#define GEMM_TAKING_STRUCT(name, Type, lanes, split_k)                                             \
    KERNEL name(gemm_operands operands)                                                            \
    {                                                                                              \
        gemm<Type, lanes, split_k>(operands.a, operands.b, operands.c, operands.shape);            \
    }

#define GEMM_FAMILY(name, Type)                                                                    \
    GEMM_TAKING_POINTERS(name##_thin, Type, 4, false)                                              \
    GEMM_TAKING_POINTERS(name##_thin_splitk, Type, 4, true)                                        \
    GEMM_TAKING_POINTERS(name##_small, Type, 2, false)                                             \
    GEMM_TAKING_POINTERS(name##_small_splitk, Type, 2, true)                                       \
    GEMM_TAKING_STRUCT(name##_wide, Type, 1, false)                                                \
    GEMM_TAKING_STRUCT(name##_wide_splitk, Type, 1, true)

GEMM_FAMILY(standin_gemm_f32, Plain<float>)
GEMM_FAMILY(standin_gemm_f64, Plain<double>)
GEMM_FAMILY(standin_gemm_f16, Float16)
GEMM_FAMILY(standin_gemm_bf16, BFloat16)
