/* Address spaces, variables, and the ways in which a launch fails. */
#include "bench.h"

#include <criterion/redirect.h>
#include <signal.h>
#include <string.h>

Test(memory, global_accesses_stay_inside_their_allocation)
{
    expect_success(.body = "st.global.u32 [%buffer+16380], 1;");
    expect_status(PTX_ILLEGAL_ADDRESS, .body = "ld.global.u8 %h0, [%buffer+-1];");
    expect_status(PTX_ILLEGAL_ADDRESS, .body = "ld.u32 %r0, [0];");
    /* The first thread leaves the allocation in the cache. */
    expect_status(PTX_ILLEGAL_ADDRESS, .threads = 2, .body = "st.global.u32 [%mine+16380], 1;");
    cr_expect_str_eq(result.message, "out-of-bounds global access of 4 bytes at 0x7000004000, "
                                     "by thread (1,0,0) of block (0,0,0) in trial");
}

Test(memory, a_vector_may_not_straddle_the_end)
{
    expect_status(PTX_ILLEGAL_ADDRESS, .declarations = ".global .align 16 .b32 three[3];",
                  .body = "ld.global.v4.u32 {%r0, %r1, %r2, %r3}, [three];");
}

Test(memory, accesses_are_aligned)
{
    expect_status(PTX_MISALIGNED_ADDRESS, .threads = 2, .body = "ld.v2.u32 {%r0, %r1}, [%mine];");
    expect_status(PTX_MISALIGNED_ADDRESS,
                  .body = ".shared .align 4 .b8 s[8]; ld.shared.u32 %r0, [s+2];");
}

Test(memory, the_other_spaces_have_bounds)
{
    expect_status(PTX_ILLEGAL_ADDRESS, .body = ".shared .b32 s[2]; st.shared.u32 [s+8], 0;");
    expect_status(PTX_ILLEGAL_ADDRESS, .body = ".local .b32 l[2]; st.local.u32 [l+8], 0;");
    expect_status(PTX_ILLEGAL_ADDRESS, .body = "ld.param.u32 %r0, [buffer+8];");
    expect_status(PTX_ILLEGAL_ADDRESS,
                  .body = ".shared .b32 s; cvta.shared.u64 %d0, s; st.u32 [%d0+4], 0;");
    expect_status(PTX_ILLEGAL_ADDRESS, .body = "cvta.param.u64 %d0, buffer; st.u32 [%d0], 0;");
}

Test(memory, dynamic_shared_memory_follows_the_static)
{
    struct trial trial = {
        .declarations = ".extern .shared .align 16 .b8 rest[];",
        .body = ".shared .b32 fixed; st.shared.u32 [fixed], 1; st.shared.u32 [rest+4], 2;"
                "mov.u32 %r0, rest; st.u32 [%buffer], %r0;",
        .dynamic_shared_bytes = 8,
    };

    cr_expect_eq(run_trial(trial), PTX_OK);
    expect_word(0, 16);
    trial.dynamic_shared_bytes = 4;
    cr_expect_eq(run_trial(trial), PTX_ILLEGAL_ADDRESS);
}

Test(memory, an_array_is_indexed_by_element)
{
    expect_success(.body = ".shared .b32 s[4]; st.shared.u32 [s+12], 7; mov.u64 %d0, s[3];"
                           "ld.shared.u32 %r0, [%d0]; st.u32 [%buffer], %r0;");
    expect_word(0, 7);
}

Test(memory, a_cache_policy_changes_no_value)
{
    expect_success(.body = "createpolicy.fractional.L2::evict_last.b64 %d0, 1.0;"
                           "st.global.L2::cache_hint.u32 [%buffer+4], 9, %d0;"
                           "ld.global.L1::evict_last.L2::cache_hint.b32 {%r0}, [%buffer+4], %d0;"
                           "st.u32 [%buffer], %r0;");
    expect_word(0, 9);
}

Test(memory, generic_addresses_reach_every_space)
{
    expect_success(.body = ".shared .b32 s; .local .b32 l;"
                           "cvta.shared.u64 %d0, s; st.u32 [%d0], 5; ld.shared.u32 %r0, [s];"
                           "cvta.local.u64 %d1, l; st.u32 [%d1], 6;"
                           "cvta.to.local.u64 %d2, %d1; ld.local.u32 %r1, [%d2];"
                           "isspacep.shared %p0, %d0; selp.u32 %r2, 1, 0, %p0;"
                           "isspacep.global %p0, %d1; selp.u32 %r3, 1, 0, %p0;"
                           "st.v4.u32 [%buffer], {%r0, %r1, %r2, %r3};");
    cr_expect_arr_eq(buffer.words, ((uint32_t[]){5, 6, 1, 0}), 16);
}

Test(memory, each_block_starts_with_junk)
{
    expect_success(.blocks = 2, .body = ".shared .b32 s; .local .b32 l; ld.shared.u32 %r0, [s];"
                                        "ld.local.u32 %r1, [l]; st.v2.u32 [%buffer], {%r0, %r1};"
                                        "st.shared.u32 [s], 0; st.local.u32 [l], 0;");
    expect_word(0, 0xcdcdcdcd);
    expect_word(1, 0xcdcdcdcd);
}

Test(memory, only_global_traffic_is_counted)
{
    expect_success(.threads = 10, .body = ".shared .b32 s; cvta.shared.u64 %d0, s;"
                                          "ld.u32 %r0, [%d0]; ld.u32 %r0, [%mine];"
                                          "st.global.u8 [%mine], 1;");
    cr_expect_eq(result.global_bytes_read, 40);
    cr_expect_eq(result.global_bytes_written, 10);
}

Test(memory, variables_have_their_initial_values)
{
    expect_success(.declarations =
                       ".const .align 4 .s32 table[3] = {4, -5};"
                       ".global .f32 half = 0.5; .global .u64 second = generic(table)+4;",
                   .body = "ld.global.u64 %d0, [second]; ld.u32 %r0, [%d0];"
                           "ld.const.u32 %r1, [table+8]; ld.global.u32 %r2, [half];"
                           "st.v4.u32 [%buffer], {%r0, %r1, %r2, 0};");
    cr_expect_arr_eq(buffer.words, ((uint32_t[]){-5, 0, 0x3f000000}), 12);
}

Test(faults, trap)
{
    expect_status(PTX_TRAP, .body = "trap; st.u32 [%buffer], 1;");
    expect_word(0, 0);
}

Test(faults, an_assertion_prints_its_place, .init = cr_redirect_stderr)
{
    expect_status(PTX_ASSERT,
                  .declarations = ".extern .func __assertfail(.param .b64 a, .param .b64 b,"
                                  ".param .b32 c, .param .b64 d, .param .b64 e);"
                                  ".global .b8 x[2] = {120};",
                  .body = ".param .b64 text; .param .b32 line; mov.u64 %d0, x;"
                          "st.param.b64 [text], %d0; st.param.b32 [line], 7;"
                          "call __assertfail, (text, text, line, text, text);");
    cr_expect_stderr_eq_str("x:7: x: block: [0,0,0], thread: [0,0,0] Assertion `x` failed.\n");
}

Test(faults, printf, .init = cr_redirect_stdout)
{
    static const char format[] = "%d %.1f %.2s 100%%\n";

    memcpy(buffer.words, format, sizeof format);
    expect_success(.declarations = ".extern .func (.param .b32 n) vprintf(.param .b64 a,"
                                   ".param .b64 b);",
                   .body = ".local .align 8 .b8 list[24]; st.local.s32 [list], -3;"
                           "st.local.f64 [list+8], 2.5; st.local.u64 [list+16], %buffer;"
                           ".param .b64 a; .param .b64 b; .param .b32 n; cvta.local.u64 %d0, list;"
                           "st.param.b64 [a], %buffer; st.param.b64 [b], %d0;"
                           "call (n), vprintf, (a, b);");
    cr_expect_stdout_eq_str("-3 2.5 %d 100%\n");
}

Test(faults, an_unknown_opcode_is_harmless_until_reached)
{
    expect_success(.body = "ret; frobnicate.u32 %r0, [%d0, {%r1, %r2}];");
}

Test(faults, an_unknown_opcode_stops_the_process, .signal = SIGABRT, .init = cr_redirect_stderr)
{
    run_trial((struct trial){.body = "frobnicate.u32 %r0;"});
}

Test(faults, an_unknown_modifier_stops_the_process, .signal = SIGABRT, .init = cr_redirect_stderr)
{
    run_trial((struct trial){.body = "prmt.b32.f4e %r0, 1, 2, 3;"});
}
