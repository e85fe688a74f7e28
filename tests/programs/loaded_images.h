/* A kernel that doubles the floats at one pointer into another. It is given a struct of a third
 * pointer, which it never loads, a count of 4 bytes and 4 bytes of padding. */
#pragma once

#define DOUBLER(out, in)                                                                           \
    ".version 6.3\n.target sm_75\n.address_size 64\n"                                              \
    ".visible .entry doubler(.param .u64 first, .param .u64 second,\n"                             \
    "                        .param .align 8 .b8 rest[16])\n"                                      \
    "{\n"                                                                                          \
    ".reg .pred %p<1>; .reg .b32 %r<2>; .reg .f32 %f<2>; .reg .b64 %rd<4>;\n"                      \
    "ld.param.u64 %rd0, [" out "]; ld.param.u64 %rd1, [" in "]; ld.param.u32 %r0, [rest+8];\n"     \
    "mov.u32 %r1, %tid.x; setp.lt.u32 %p0, %r1, %r0;\n"                                            \
    "mad.wide.u32 %rd2, %r1, 4, %rd0; mad.wide.u32 %rd3, %r1, 4, %rd1;\n"                          \
    "@%p0 ld.global.f32 %f0, [%rd3]; add.f32 %f1, %f0, %f0; @%p0 st.global.f32 [%rd2], %f1;\n"     \
    "ret;\n"                                                                                       \
    "}\n"
