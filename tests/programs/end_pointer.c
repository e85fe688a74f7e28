/* Mirrors a buffer's first half into its second, which it writes through the pointer to its end. */
#include "support.h"

static const char code[] = ".version 6.3 .target sm_75 .address_size 64\n"
                           ".visible .entry mirror(.param .u64 begin, .param .u64 end) {\n"
                           ".reg .b64 %a<5>; .reg .b32 %r<2>;\n"
                           "ld.param.u64 %a0, [begin]; ld.param.u64 %a1, [end];\n"
                           "mov.u32 %r0, %tid.x; mul.wide.u32 %a2, %r0, 4;\n"
                           "add.s64 %a3, %a0, %a2; sub.s64 %a4, %a1, %a2;\n"
                           "ld.global.u32 %r1, [%a3]; st.global.u32 [%a4+-4], %r1; ret; }\n";

int main(void)
{
    CUmodule loaded;
    CUfunction mirror;

    start_cuda();
    CUdeviceptr begin = new_floats(COUNT, 1);
    CUdeviceptr end = begin + BYTES;
    void *params[] = {&begin, &end};

    CHECK(cuModuleLoadData(&loaded, code));
    CHECK(cuModuleGetFunction(&mirror, loaded, "mirror"));
    CHECK(cuLaunchKernel(mirror, 1, 1, 1, COUNT / 2, 1, 1, 0, stream, params, NULL));
    print_device(begin, BYTES);
    return 0;
}
