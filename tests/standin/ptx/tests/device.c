/* What the executor asks of the driver, and what it tells it. */
#include "bench.h"

static const struct trial sets_a_conditional = {
    .declarations = ".extern .func cudaGraphSetConditional(.param .b64 a, .param .b32 b);",
    .body = ".param .b64 handle; .param .b32 value; st.param.b64 [handle], 0x500000007;"
            "st.param.b32 [value], 3; call.uni cudaGraphSetConditional, (handle, value);",
};

static bool keep_conditional(void *owner, uint64_t handle, uint32_t value)
{
    (void)owner;
    buffer.words[0] = value;
    return handle == 0x500000007;
}

Test(device, a_kernel_sets_a_conditional)
{
    device.set_conditional = keep_conditional;
    cr_expect_eq(run_trial(sets_a_conditional), PTX_OK);
    expect_word(0, 3);
}

Test(device, an_unknown_conditional_is_a_fault)
{
    cr_expect_eq(run_trial(sets_a_conditional), PTX_ILLEGAL_ADDRESS);
}

static void raise_flag(void *owner)
{
    (void)owner;
    buffer.words[0] = 5;
}

Test(device, a_polling_kernel_lets_the_driver_work)
{
    device.waiting = raise_flag;
    expect_success(.body = "again: ld.volatile.u32 %r0, [%buffer]; setp.eq.u32 %p0, %r0, 0;"
                           "@%p0 bra again; st.u32 [%buffer+4], %r0;");
    expect_word(1, 5);
}

Test(device, managed_variables_are_marked)
{
    expect_success(.declarations = ".global .b32 plain; .global .attribute(.managed) .b32 shared;",
                   .body = "st.global.u32 [plain], 1; st.global.u32 [shared], 2;");
    cr_expect_eq(managed_variables, 1);
}

Test(device, a_module_lists_its_kernels)
{
    struct ptx_module *module = open_module(".version 7.0\n.target sm_75\n.address_size 64\n"
                                            ".entry second() { ret; } .func helper() { ret; }"
                                            ".entry first() { ret; }");

    cr_expect_str_eq(ptx_module_kernel_name(module, 0), "second");
    cr_expect_str_eq(ptx_module_kernel_name(module, 1), "first");
    cr_expect_null(ptx_module_kernel_name(module, 2));
}
