#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "report/read/names.h"

#define NATIVE "at::native::"
#define UNNAMED "(anonymous namespace)::"
#define TEN "0123456789"

static void expect(char *(*convert)(const char *), const char *given, const char *wanted)
{
    char *result = convert(given);

    cr_expect_str_eq(result, wanted, "got %s, wanted %s", result, wanted);
    free(result);
}

Test(short_name, drops_return_type_namespaces_and_parameters)
{
    expect(short_name, "scale(float*, float)", "scale");
    expect(short_name, "void vllm::rms_norm_kernel<c10::BFloat16>(c10::BFloat16*, float, int)",
           "rms_norm_kernel");
    expect(short_name,
           "void " UNNAMED "softmax_warp_forward<float, float, float, 4, false, false>(float*, "
           "float const*, int, int, int, bool const*, int, bool)",
           "softmax_warp_forward");
}

Test(short_name, keeps_the_functor_of_a_pytorch_kernel)
{
    expect(short_name,
           "void " NATIVE "vectorized_elementwise_kernel<4, " NATIVE "BinaryFunctor<float, float, "
           "float, " NATIVE "binary_internal::MulFunctor<float> >, std::array<char*, 3ul> >(int)",
           "vectorized_elementwise_kernel<MulFunctor>");
    expect(short_name,
           "void " NATIVE "elementwise_kernel<128, 4, " NATIVE "gpu_kernel_impl_nocast<" NATIVE
           "CUDAFunctor_add<c10::Half> >(at::TensorIteratorBase&, " NATIVE
           "CUDAFunctor_add<c10::Half> const&)::{lambda(int)#1}>(int)",
           "elementwise_kernel<CUDAFunctor_add>");
    expect(short_name,
           "void " NATIVE "vectorized_elementwise_kernel<4, " NATIVE
           "tanh_kernel_cuda(at::TensorIteratorBase&)::{lambda()#2}::operator()() "
           "const::{lambda(float)#1}, std::array<char*, 2ul> >(int)",
           "vectorized_elementwise_kernel<tanh_kernel_cuda>");
    expect(short_name,
           "void " NATIVE "reduce_kernel<512, 1, " NATIVE "ReduceOp<float, " NATIVE
           "MeanOps<float, float, float, float>, unsigned int, float, 4, 4> >(int)",
           "reduce_kernel<MeanOps>");
    expect(short_name,
           "void " NATIVE "indexFuncSmallIndex<float, long, unsigned int, 2, 2, -2, " NATIVE UNNAMED
           "ReduceAdd>(int)",
           "indexFuncSmallIndex<ReduceAdd>");
}

Test(short_name, copes_with_cublas_and_triton)
{
    expect(short_name, "ampere_sgemm_128x64_tn", "ampere_sgemm_128x64_tn");
    expect(short_name, "triton_poi_fused_add_mul_0", "triton_poi_fused_add_mul_0");
    expect(short_name,
           "sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n_tilesize128x128x64_warpgroupsize1x1x1_execute_"
           "segment_k_off_kernel__5x_cublas",
           "sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n_tilesize128x128x64_...");
    expect(short_name,
           "std::enable_if<!(false), void>::type internal::gemvx::kernel<int, int, float, float, "
           "false, true, 7, false, cublasGemvParamsEx<int, cublasGemvTensorStridedBatched<float "
           "const>, float> >(cublasGemvParamsEx<int>)",
           "kernel<cublasGemvParamsEx>");
}

Test(short_name, keeps_what_a_cutlass_wrapper_runs)
{
    expect(short_name,
           "void cutlass::Kernel2<cutlass_80_wmma_tensorop_bf16_s161616gemm_bf16_16x16_128x2_tn_"
           "align8>(cutlass_80_wmma_tensorop_bf16_s161616gemm_bf16_16x16_128x2_tn_align8::Params)",
           "Kernel2<cutlass_80_wmma_tensorop_bf16_s161616gemm_bf16_16x16_128x2_t...>");
    expect(short_name,
           "void cutlass::device_kernel<flash::FlashAttnFwdSm90<cute::tuple<cute::C<1> > > "
           ">(flash::FlashAttnFwdSm90<cute::tuple<cute::C<1> > >::Params)",
           "device_kernel<FlashAttnFwdSm90>");
}

Test(short_name, passes_over_an_enum_and_survives_unbalanced_names)
{
    expect(short_name, "void pool<(Mode)2, Average>(int)", "pool<Average>");
    expect(short_name, "", "");
    expect(short_name, "(", "(");
    expect(short_name, "f<<<g(", "f<<<g(");
    expect(short_name, ">>f(int)", ">>f(int)");
}

Test(short_name, clips_between_characters)
{
    expect(short_name, "f" TEN TEN TEN TEN TEN "01234567\xc3\xa9x()",
           "f" TEN TEN TEN TEN TEN "01234567...");
}

Test(printable, spells_out_controls_and_broken_utf8_alone)
{
    expect(printable, "\"\xc3\xa9\" \\ \xf0\x9f\x99\x82", "\"\xc3\xa9\" \\ \xf0\x9f\x99\x82");
    expect(printable, "\n\x1b[0m\x7f\xc2\x85", "\\x0a\\x1b[0m\\x7f\\xc2\\x85");
    expect(printable, "\xc0\x80 \xed\xa0\x80 \xe2\x82", "\\xc0\\x80 \\xed\\xa0\\x80 \\xe2\\x82");
}
