/* Instructions against values worked out from the PTX manual. */
#include "bench.h"

#include "support.h"

#include <fenv.h>
#include <inttypes.h>
#include <stdlib.h>

/* The code leaves its answer in one of %p0, %h0, %r0 and %d0. */
struct example {
    const char *code;
    uint64_t expected;
};

static void check(const struct example *examples, size_t count)
{
    struct text body = {0};

    for (size_t i = 0; i < count; i++)
        text_append(&body,
                    "mov.pred %%p0, 0; mov.b16 %%h0, 0; mov.b32 %%r0, 0; mov.b64 %%d0, 0;\n%s;\n"
                    "@%%p0 mov.b64 %%d0, 1; cvt.u64.u16 %%d6, %%h0; cvt.u64.u32 %%d7, %%r0;"
                    "or.b64 %%d0, %%d0, %%d6; or.b64 %%d0, %%d0, %%d7;"
                    "st.global.b64 [%%buffer+%zu], %%d0;\n",
                    examples[i].code, 8 * i);
    expect_success(.body = body.characters);
    for (size_t i = 0; i < count; i++)
        cr_expect_eq(buffer.longs[i], examples[i].expected, "%s gave %#" PRIx64 ", not %#" PRIx64,
                     examples[i].code, buffer.longs[i], examples[i].expected);
    free(body.characters);
}

Test(instructions, integer_arithmetic)
{
    static const struct example examples[] = {
        {"add.s32 %r0, 0x7fffffff, 1", 0x80000000},
        {"add.sat.s32 %r0, 0x7fffffff, 1", 0x7fffffff},
        {"mul.lo.u16 %h0, 0xffff, 0xffff", 1},
        {"mul.hi.u32 %r0, -1, -1", 0xfffffffe},
        {"mul.hi.s32 %r0, -2, 3", 0xffffffff},
        {"mul.hi.u64 %d0, -1, 16", 15},
        {"mul.wide.s32 %d0, -2, 3", (uint64_t)-6},
        {"mul.wide.u16 %r0, 0xffff, 0xffff", 0xfffe0001},
        {"mad.wide.u32 %d0, -1, 2, 2", 0x200000000},
        {"div.s32 %r0, -7, 2", (uint32_t)-3},
        {"rem.s32 %r0, -7, 2", (uint32_t)-1},
        {"div.s32 %r0, 0x80000000, -1", 0x80000000},
        {"div.u32 %r0, 5, %thread", 0xffffffff},
        {"min.s16 %h0, -1, 1", 0xffff},
        {"min.u16 %h0, -1, 1", 1},
        {"abs.s64 %d0, -9", 9},
        {"add.cc.u32 %r1, -1, 1; addc.u32 %r0, 2, 3", 6},
        {"sub.cc.u64 %d1, 0, 1; subc.u64 %d0, 5, 3", 1},
        {"sub.cc.u32 %r1, 5, 3; addc.u32 %r0, 0, 0", 1},
        {"mad.lo.cc.u32 %r1, -1, 1, 1; madc.hi.u32 %r0, -1, 4, 10", 14},
        {"max.s16x2 %r0, 0xffff0005, 0x00010003", 0x00010005},
    };

    check(examples, COUNT(examples));
}

Test(instructions, bits)
{
    static const struct example examples[] = {
        {"shl.b32 %r0, 1, 32", 0},
        {"shr.s32 %r0, -8, 40", 0xffffffff},
        {"shr.u16 %h0, 0x8000, 15", 1},
        {"shf.l.wrap.b32 %r0, 0x80000000, 1, 33", 3},
        {"shf.r.clamp.b32 %r0, 5, 7, 40", 7},
        {"popc.b64 %r0, -1", 64},
        {"clz.b32 %r0, 0", 32},
        {"clz.b64 %r0, 0x100", 55},
        {"brev.b32 %r0, 0x16", 0x68000000},
        {"bfind.u32 %r0, 0x100", 8},
        {"bfind.u32 %r0, 0", 0xffffffff},
        {"bfind.s32 %r0, -3", 1},
        {"bfind.shiftamt.u32 %r0, 0x100", 23},
        {"bfe.u32 %r0, 0xabcd, 4, 8", 0xbc},
        {"bfe.s32 %r0, 0xabcd, 4, 8", 0xffffffbc},
        {"bfe.s32 %r0, 0x80000000, 28, 8", 0xfffffff8},
        {"bfi.b32 %r0, 0xff, 0x1234, 4, 4", 0x12f4},
        {"prmt.b32 %r0, 0x33221100, 0x77665584, 0xc741", 0xff778411},
        {"lop3.b32 %r0, 0xf0, 0xcc, 0xaa, 0x6a", 0x6a},
        {"mov.b64 %d0, {1, 2}", 0x200000001},
        {"mov.b32 %r1, 0x12345678; mov.b32 {_, %h0}, %r1", 0x1234},
        {"{ .reg .b32 %r0; mov.b32 %r0, 5; } add.u32 %r0, %r0, 1", 1},
    };

    check(examples, COUNT(examples));
}

Test(instructions, rounding_modes)
{
    /* 0f33800000 is half of the last place of 1. */
    static const struct example examples[] = {
        {"add.rn.f32 %r0, 0f3F800000, 0f33800000", 0x3f800000},
        {"add.rp.f32 %r0, 0f3F800000, 0f00000001", 0x3f800001},
        {"sub.rz.f32 %r0, 0f3F800000, 0f00000001", 0x3f7fffff},
        {"sub.rm.f32 %r0, 0f3F800000, 0f3F800000", 0x80000000},
        {"mul.rz.f32 %r0, 0f7F7FFFFF, 0f40000000", 0x7f7fffff},
        {"fma.rn.f32 %r0, 0f3F800001, 0f3F800001, 0fBF800002", 0x28800000},
        {"fma.rm.f32 %r0, 0f3F7FFFFF, 0f437C0000, 0f4B400001", 0x4b4000fc},
        {"div.rn.f32 %r0, 1.0, 3.0", 0x3eaaaaab},
        {"div.rz.f32 %r0, 1.0, 3.0", 0x3eaaaaaa},
        {"rcp.rp.f64 %d0, 3.0", 0x3fd5555555555556},
        {"sqrt.rn.f64 %d0, 2.0", 0x3ff6a09e667f3bcd},
        {"sqrt.rz.f64 %d0, 2.0", 0x3ff6a09e667f3bcc},
        {"add.f16 %h0, 0x3c01, 0x1000", 0x3c02},
        {"mul.f16x2 %r0, 0x40003c00, 0x42004200", 0x46004200},
        {"add.f32x2 %d0, 0x400000003f800000, 0x4040000040400000", 0x40a0000040800000},
        /* The product is a tie, which the tiny addend breaks. */
        {"fma.rn.bf16 %h0, 0x3fc0, 0x3f83, 0x0080", 0x3fc5},
    };

    check(examples, COUNT(examples));
}

Test(instructions, ignores_and_keeps_the_programs_rounding_mode)
{
    static const struct example examples[] = {{"div.rn.f32 %r0, 1.0, 3.0", 0x3eaaaaab}};

    fesetround(FE_TOWARDZERO);
    check(examples, COUNT(examples));
    cr_expect_eq(fegetround(), FE_TOWARDZERO);
}

Test(instructions, special_floats)
{
    static const struct example examples[] = {
        {"add.f32 %r0, 0f7F800000, 0fFF800000", 0x7fffffff},
        {"add.ftz.f32 %r0, 0f00000001, 0f00000001", 0},
        {"mul.ftz.f32 %r0, 0f80800000, 0.5", 0x80000000},
        {"add.sat.f32 %r0, 0.75, 0.75", 0x3f800000},
        {"max.f32 %r0, 0f7FC00000, 2.0", 0x40000000},
        {"max.NaN.f32 %r0, 0f7FC00000, 2.0", 0x7fffffff},
        {"min.f32 %r0, 0f00000000, 0f80000000", 0x80000000},
        {"neg.bf16x2 %r0, 0x3f80bf80", 0xbf803f80},
        {"copysign.f32 %r0, -1.0, 2.0", 0xc0000000},
        {"ex2.approx.ftz.f32 %r0, 3.0", 0x41000000},
        {"rsqrt.approx.f32 %r0, 4.0", 0x3f000000},
        {"testp.subnormal.f32 %p0, 0f00000001", 1},
    };

    check(examples, COUNT(examples));
}

Test(instructions, comparisons)
{
    static const struct example examples[] = {
        {"setp.lt.s32 %p0, -1, 0", 1},
        {"setp.lt.u32 %p0, -1, 0", 0},
        {"setp.ne.f32 %p0, 0f7FC00000, 1.0", 0},
        {"setp.neu.f32 %p0, 0f7FC00000, 1.0", 1},
        {"setp.geu.f64 %p0, 0d7FF8000000000000, 1.0", 1},
        {"setp.nan.f16 %p0, 0x7e00, 0x3c00", 1},
        {"setp.eq.s32 %p1|%p0, 1, 2", 1},
        {"mov.pred %p1, 1; setp.eq.and.s32 %p0, 1, 1, !%p1", 0},
        {"set.gt.f32.s32 %r0, 2, 1", 0x3f800000},
        {"set.eq.u32.f16x2 %r0, 0x3c000000, 0x3c004000", 0xffff0000},
        {"mov.pred %p1, 0; selp.f32 %r0, 1.0, 2.0, %p1", 0x40000000},
    };

    check(examples, COUNT(examples));
}

Test(instructions, integer_conversions)
{
    static const struct example examples[] = {
        {"cvt.s32.s8 %r0, 0x180", 0xffffff80},
        {"cvt.u64.s32 %d0, -1", UINT64_MAX},
        {"cvt.sat.u8.s32 %h0, -5", 0},
        {"cvt.sat.s16.u32 %h0, 70000", 0x7fff},
        {"cvt.rni.s32.f32 %r0, 2.5", 2},
        {"cvt.rmi.s32.f32 %r0, -2.5", (uint32_t)-3},
        {"cvt.rzi.s32.f32 %r0, 3e10", 0x7fffffff},
        {"cvt.rzi.u32.f32 %r0, -1.0", 0},
        {"cvt.rzi.u64.f64 %d0, 1e20", UINT64_MAX},
        {"cvt.rzi.s32.f32 %r0, 0f7FC00000", 0},
        {"cvt.rzi.s64.f32 %d0, 0f7FC00000", 0x8000000000000000},
        {"cvt.rn.f32.s32 %r0, 16777219", 0x4b800002},
        {"cvt.rz.f32.s32 %r0, 16777219", 0x4b800001},
        {"cvt.rm.f64.u64 %d0, -1", 0x43efffffffffffff},
        {"cvt.rn.f16.s32 %h0, -2049", 0xe800},
    };

    check(examples, COUNT(examples));
}

Test(instructions, float_conversions)
{
    static const struct example examples[] = {
        {"cvt.rn.f16.f32 %h0, 65519.0", 0x7bff},
        {"cvt.rn.f16.f32 %h0, 65520.0", 0x7c00},
        {"cvt.rz.f16.f32 %h0, 1e9", 0x7bff},
        {"cvt.rn.f16.f32 %h0, 0f33000000", 0},
        {"cvt.rn.f16.f32 %h0, 0f33000001", 1},
        {"cvt.rn.f16.f32 %h0, 0f7FC00000", 0x7fff},
        {"cvt.rn.f16.f64 %h0, 0d3FF0020000000001", 0x3c01},
        {"cvt.f32.f16 %r0, 0x8001", 0xb3800000},
        {"cvt.f32.f16 %r0, 0xfc00", 0xff800000},
        {"cvt.rn.bf16.f32 %h0, 0f3F808000", 0x3f80},
        {"cvt.rn.bf16.f32 %h0, 0f3F818000", 0x3f82},
        {"cvt.rn.bf16x2.f32 %r0, 1.0, 2.0", 0x3f804000},
        {"cvt.rn.relu.f16x2.f32 %r0, -1.0, 2.0", 0x4000},
        {"cvt.rna.tf32.f32 %r0, 0f3F801000", 0x3f802000},
        {"cvt.rn.satfinite.e4m3x2.f32 %h0, 1000.0, -0.001953125", 0x7e81},
        {"cvt.rn.satfinite.e5m2x2.f32 %h0, 0f7F800000, 1.25", 0x7b3d},
        {"cvt.rn.f16x2.e4m3x2 %r0, 0x7e01", 0x5f001800},
        {"cvt.rp.f32.f64 %r0, 0d3FF0000000000001", 0x3f800001},
        {"cvt.rpi.f32.f32 %r0, -0.5", 0x80000000},
        {"cvt.sat.f32.f32 %r0, 0f7FC00000", 0},
    };

    check(examples, COUNT(examples));
}

Test(instructions, atomics)
{
    static const struct example examples[] = {
        {"atom.global.add.u32 %r0, [%buffer+4096], 5", 0},
        {"atom.inc.u32 %r0, [%buffer+4096], 5", 5},
        {"atom.dec.u32 %r0, [%buffer+4096], 9", 0},
        {"atom.cas.b32 %r0, [%buffer+4096], 1, 2", 9},
        {"atom.acq_rel.gpu.cas.b32 %r0, [%buffer+4096], 9, -4", 9},
        {"atom.max.s32 %r0, [%buffer+4096], 3", (uint32_t)-4},
        {"atom.exch.b32 %r0, [%buffer+4096], 0x3f800000", 3},
        {"red.add.f32 [%buffer+4096], 1.0; ld.acquire.sys.u32 %r0, [%buffer+4096]", 0x40000000},
        {"st.release.sys.u8 [%buffer+4096], 0x80; ld.s8 %r0, [%buffer+4096]", 0xffffff80},
    };

    check(examples, COUNT(examples));
}
