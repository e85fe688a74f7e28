/* Tensor-core instructions and asynchronous copies, against the PTX manual's layouts. */
#include "bench.h"

/* Thread i stores the half-words 8i to 8i + 7 in its row, whose address it leaves in %r7. */
#define NUMBERED_ROWS                                                                              \
    ".shared .align 16 .b8 rows[512]; mov.u32 %r7, rows; mad.lo.u32 %r7, %thread, 16, %r7;"        \
    "mad.lo.u32 %r0, %thread, 0x80008, 0x10000; add.u32 %r1, %r0, 0x20002;"                        \
    "add.u32 %r2, %r1, 0x20002; add.u32 %r3, %r2, 0x20002;"                                        \
    "st.shared.v4.u32 [%r7], {%r0, %r1, %r2, %r3}; bar.sync 0;"

static uint32_t pair(uint32_t low, uint32_t high)
{
    return low | high << 16;
}

Test(matrices, rows_are_loaded_as_fragments)
{
    expect_success(.threads = 32,
                   .body = NUMBERED_ROWS
                   "ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%r0, %r1}, [%r7];"
                   "ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {%r2}, [%r7];"
                   "movmatrix.sync.aligned.m8n8.trans.b16 %r3, %r2;"
                   "st.u32 [%mine], %r1; st.u32 [%mine+128], %r2; st.u32 [%mine+256], %r3;");
    for (uint32_t i = 0; i < 32; i++) {
        expect_word(i, pair(64 + 2 * i, 65 + 2 * i));
        expect_word(32 + i, pair(i % 4 * 16 + i / 4, i % 4 * 16 + 8 + i / 4));
        expect_word(64 + i, pair(2 * i, 2 * i + 1));
    }
}

Test(matrices, a_load_waits_for_the_warps_stores)
{
    expect_success(.threads = 32,
                   .body = ".shared .align 16 .b8 rows[128]; mov.u32 %r7, rows;"
                           "mad.lo.u32 %r6, %thread, 4, %r7; st.shared.u32 [%r6], %thread;"
                           "mad.lo.u32 %r7, %thread, 16, %r7;"
                           "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}, [%r7];"
                           "st.u32 [%mine], %r0;");
    expect_word(31, 31);
}

Test(matrices, fragments_are_stored_as_rows)
{
    expect_success(.threads = 32,
                   .body = NUMBERED_ROWS
                   "stmatrix.sync.aligned.m8n8.x1.shared.b16 [%r7], {%thread}; bar.sync 0;"
                   "ld.shared.u32 %r0, [%r7+4]; st.u32 [%mine], %r0;");
    expect_word(7, 29);
    expect_word(8, pair(66, 67));
}

/* Lane 5 holds A[9][10..11] in its last word, and lane 13 holds B[10..11][3] in its last. So the
 * product is at [9][3], which is lane 5's last element. */
#define LONE_FACTORS(a, b)                                                                         \
    "setp.eq.u32 %p0, %thread, 5; selp.b32 %r4, " a ", 0, %p0;"                                    \
    "setp.eq.u32 %p0, %thread, 13; selp.b32 %r5, " b ", 0, %p0;"
#define PRODUCT(form, c)                                                                           \
    "mma.sync.aligned." form " {%r0, %r1, %r2, %r3}, {0, 0, 0, %r4}, {0, %r5}, {0, 0, 0, " c "};"  \
    "st.u32 [%mine], %r3; st.u32 [%mine+128], %r2;"

static void expect_lone_product(const char *body, uint32_t product, uint32_t elsewhere)
{
    expect_success(.threads = 32, .body = body);
    for (uint32_t i = 0; i < 32; i++) {
        expect_word(i, i == 5 ? product : elsewhere);
        expect_word(32 + i, 0);
    }
}

Test(matrices, products)
{
    /* 1 * 3 + 2 * 4 + 1 */
    expect_lone_product(LONE_FACTORS("0x40003c00", "0x44004200")
                            PRODUCT("m16n8k16.row.col.f32.f16.f16.f32", "0f3F800000"),
                        0x41400000, 0x3f800000);
    expect_lone_product(LONE_FACTORS("0x40003f80", "0x40804040")
                            PRODUCT("m16n8k16.row.col.f32.bf16.bf16.f32", "0f3F800000"),
                        0x41400000, 0x3f800000);
    /* -1 * 3 + 2 * 4 + 1 */
    expect_lone_product(LONE_FACTORS("0x020000ff", "0x04000003")
                            PRODUCT("m16n8k32.row.col.s32.s8.s8.s32", "1"),
                        6, 1);
    /* tf32 ignores the low 13 bits. */
    expect_lone_product(LONE_FACTORS("0x40001fff", "0x40400000")
                            PRODUCT("m16n8k8.row.col.f32.tf32.tf32.f32", "0"),
                        0x40c00000, 0);
}

Test(matrices, a_product_in_half_precision_is_packed)
{
    expect_success(.threads = 32,
                   .body = LONE_FACTORS(
                       "0x40003c00",
                       "0x44004200") "mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%r0, "
                                     "%r1}, {0, 0, 0, %r4},"
                                     "{0, %r5}, {0, 0x3c004000}; st.u32 [%mine], %r1;");
    expect_word(5, 0x4a004000);
    expect_word(6, 0x3c004000);
}

Test(matrices, the_whole_warp_must_take_part)
{
    expect_status(PTX_TRAP, .threads = 16,
                  .body = "movmatrix.sync.aligned.m8n8.trans.b16 %r0, %thread;");
}

Test(matrices, an_asynchronous_copy_fills_with_zeros)
{
    expect_success(.body = ".shared .align 16 .b8 s[32]; st.v2.u32 [%buffer], {7, 8};"
                           "cp.async.ca.shared.global [s], [%buffer], 8;"
                           "cp.async.ca.shared.global [s+8], [%buffer], 8, 4;"
                           "cp.async.cg.shared.global.L2::128B [s+16], [0], 16, 0;"
                           "cp.async.commit_group; cp.async.wait_group 0;"
                           "ld.shared.v4.u32 {%r0, %r1, %r2, %r3}, [s]; ld.shared.u32 %r0, [s+28];"
                           "st.v4.u32 [%buffer], {%r0, %r1, %r2, %r3};");
    expect_word(0, 0);
    expect_word(1, 8);
    expect_word(2, 7);
    expect_word(3, 0);
}
