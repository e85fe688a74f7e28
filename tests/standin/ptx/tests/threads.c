/* Warps, barriers, calls and the order of blocks. */
#include "bench.h"

#include <stdio.h>
#include <string.h>

#define JUNK 0xcdcdcdcd

Test(threads, shuffles)
{
    expect_success(.threads = 64, .body = "shfl.sync.down.b32 %r0|%p0, %thread, 3, 31, -1;"
                                          "shfl.sync.up.b32 %r1, %thread, 1, 0x1800, -1;"
                                          "shfl.sync.bfly.b32 %r2, %thread, 5, 31, -1;"
                                          "shfl.sync.idx.b32 %r3, %thread, 2, 0x101f, -1;"
                                          "selp.u32 %r4, 1, 0, %p0;"
                                          "st.u32 [%mine], %r0; st.u32 [%mine+256], %r1;"
                                          "st.u32 [%mine+512], %r2; st.u32 [%mine+768], %r3;"
                                          "st.u32 [%mine+1024], %r4;");
    for (uint32_t i = 0; i < 64; i++) {
        expect_word(i, i % 32 < 29 ? i + 3 : i);
        expect_word(64 + i, i % 8 == 0 ? i : i - 1);
        expect_word(128 + i, i ^ 5);
        expect_word(192 + i, i / 16 * 16 + 2);
        expect_word(256 + i, i % 32 < 29);
    }
}

Test(threads, a_shuffle_from_a_missing_lane_gives_junk)
{
    expect_success(.threads = 2,
                   .body = "shfl.sync.down.b32 %r0, %thread, 1, 31, -1; st.u32 [%mine], %r0;");
    expect_word(0, 1);
    expect_word(1, JUNK);
}

Test(threads, votes_and_reductions)
{
    expect_success(.threads = 8,
                   .body = "setp.lt.u32 %p0, %thread, 3; vote.sync.ballot.b32 %r0, %p0, -1;"
                           "vote.sync.all.pred %p1, %p0, -1; vote.sync.any.pred %p2, !%p0, -1;"
                           "selp.u32 %r1, 1, 0, %p1; selp.u32 %r2, 1, 0, %p2;"
                           "sub.s32 %r3, %thread, 4; redux.sync.min.s32 %r3, %r3, -1;"
                           "and.b32 %r4, %thread, 1; match.any.sync.b32 %r4, %r4, -1;"
                           "st.v4.u32 [%buffer], {%r0, %r1, %r2, %r3}; st.u32 [%mine+16], %r4;"
                           "@%p0 bra done; activemask.b32 %r5; st.u32 [%buffer+64], %r5; done:");
    expect_word(0, 7);
    expect_word(1, 0);
    expect_word(2, 1);
    expect_word(3, -4);
    expect_word(4, 0x55);
    expect_word(5, 0xaa);
    expect_word(16, 0xf8);
}

Test(threads, halves_of_a_warp_synchronise_apart)
{
    expect_success(.threads = 32,
                   .body = "setp.lt.u32 %p0, %thread, 16; selp.b32 %r1, 0xffff, 0xffff0000, %p0;"
                           "redux.sync.add.u32 %r0, %thread, %r1; st.u32 [%mine], %r0;");
    expect_word(0, 120);
    expect_word(31, 376);
}

Test(threads, a_barrier_orders_shared_memory)
{
    expect_success(.threads = 100, .declarations = ".shared .align 4 .b8 cells[400];",
                   .body = "mov.u32 %r0, cells; mad.lo.u32 %r1, %thread, 4, %r0;"
                           "st.shared.u32 [%r1], %thread; bar.sync 0;"
                           "mad.lo.s32 %r1, %thread, -4, %r0; ld.shared.u32 %r2, [%r1+396];"
                           "st.u32 [%mine], %r2;");
    for (uint32_t i = 0; i < 100; i++)
        expect_word(i, 99 - i);
}

Test(threads, barrier_reductions_leave_out_ended_threads)
{
    expect_success(.threads = 96, .body = "setp.ge.u32 %p0, %thread, 70; @%p0 exit;"
                                          "setp.ge.u32 %p1, %thread, 10;"
                                          "bar.red.popc.u32 %r0, 0, %p1;"
                                          "bar.red.and.pred %p2, 0, !%p0; selp.u32 %r1, 1, 0, %p2;"
                                          "bar.red.or.pred %p2, 0, %p0; selp.u32 %r2, 1, 0, %p2;"
                                          "st.v4.u32 [%buffer], {%r0, %r1, %r2, 0};");
    expect_word(0, 60);
    expect_word(1, 1);
    expect_word(2, 0);
}

Test(threads, a_deadlock_is_a_fault)
{
    expect_status(PTX_TRAP, .threads = 32,
                  .body = "setp.eq.u32 %p0, %thread, 0; @%p0 bar.sync 0; @!%p0 bar.warp.sync -1;");
    cr_expect(strstr(result.message, "deadlock"));
}

Test(threads, a_called_function_can_wait_for_its_warp)
{
    expect_success(.threads = 2,
                   .declarations = ".func (.param .b32 out) swap(.param .b32 in) { .reg .b32 a, b;"
                                   "ld.param.b32 a, [in]; shfl.sync.bfly.b32 b, a, 1, 31, 3;"
                                   "mad.lo.u32 a, a, 10, b; st.param.b32 [out], a; ret; }",
                   .body =
                       "{ .param .b32 x; .param .b32 y; st.param.b32 [x], %thread;"
                       "call.uni (y), swap, (x); ld.param.b32 %r0, [y]; } st.u32 [%mine], %r0;");
    expect_word(0, 1);
    expect_word(1, 10);
}

Test(threads, recursion_works_until_the_stack_ends)
{
    static const char factorial[] =
        ".func (.param .b32 out) factorial(.param .b32 in) { .reg .b32 n, r; .reg .pred last;"
        ".param .b32 x; .param .b32 y; ld.param.b32 n, [in]; mov.b32 r, 1; setp.eq.u32 last, n, 1;"
        "@last bra done; sub.u32 r, n, 1; st.param.b32 [x], r; call (y), factorial, (x);"
        "ld.param.b32 r, [y]; mul.lo.u32 r, r, n; done: st.param.b32 [out], r; ret; }";
    static const char body[] = ".param .b32 x; .param .b32 y; ld.u32 %r0, [%buffer];"
                               "st.param.b32 [x], %r0; call (y), factorial, (x);"
                               "ld.param.b32 %r0, [y]; st.u32 [%buffer], %r0;";

    expect_status(PTX_ILLEGAL_ADDRESS, .declarations = factorial, .body = body);
    buffer.words[0] = 6;
    expect_success(.declarations = factorial, .body = body);
    expect_word(0, 720);
}

Test(threads, jump_tables)
{
    expect_success(.threads = 2, .body =
                                     "table: .branchtargets first, second;"
                                     "brx.idx %thread, table;"
                                     "first: st.u32 [%mine], 7; ret; second: st.u32 [%mine], 8;");
    expect_word(0, 7);
    expect_word(1, 8);
}

static void record_block_order(uint64_t seed, uint32_t order[12])
{
    memset(&buffer, 0, sizeof buffer);
    expect_success(.blocks = 12, .seed = seed,
                   .body = "atom.add.u32 %r0, [%buffer], 1; mad.wide.u32 %d0, %block, 4, %buffer;"
                           "add.u32 %r0, %r0, 1; st.u32 [%d0+4], %r0;");
    expect_word(0, 12);
    for (size_t i = 0; i < 12; i++) {
        order[i] = buffer.words[1 + i];
        cr_expect_neq(order[i], 0);
    }
}

Test(threads, the_seed_picks_the_order_of_blocks)
{
    uint32_t first[12];
    uint32_t again[12];
    uint32_t other[12];

    record_block_order(1, first);
    record_block_order(1, again);
    record_block_order(2, other);
    cr_expect_arr_eq(first, again, sizeof first);
    cr_expect_arr_neq(first, other, sizeof first);
}

/* The word ends as a hash of the order in which the threads arrived. Atomics with a result can
 * pause a thread, and so take another path through the executor than those without. */
static uint32_t order_of_arrival(const char *atomic, uint64_t atomics_seed)
{
    char body[256];

    snprintf(body, sizeof body,
             "ld.u32 %%r1, [%%buffer+4]; mad.lo.u32 %%r1, %%r1, 31, %%thread;"
             "st.u32 [%%buffer+4], %%r1; %s",
             atomic);
    memset(&buffer, 0, sizeof buffer);
    expect_success(.threads = 70, .atomics_seed = atomics_seed, .body = body);
    expect_word(0, *atomic ? 70 * 69 / 2 : 0);
    return buffer.words[1];
}

Test(threads, a_seed_shuffles_the_threads_of_a_kernel_with_atomics)
{
    const char *atomics[] = {"red.add.u32 [%buffer], %thread;",
                             "atom.add.u32 %r0, [%buffer], %thread;"};
    uint32_t ascending = order_of_arrival("", 0);

    cr_expect_eq(order_of_arrival("", 1), ascending);
    for (size_t i = 0; i < COUNT(atomics); i++) {
        uint32_t shuffled = order_of_arrival(atomics[i], 1);

        cr_expect_eq(order_of_arrival(atomics[i], 0), ascending);
        cr_expect_neq(shuffled, ascending);
        cr_expect_eq(order_of_arrival(atomics[i], 1), shuffled);
        cr_expect_neq(order_of_arrival(atomics[i], 2), shuffled);
    }
}

Test(threads, a_block_may_wait_for_the_one_before_it, .timeout = 60)
{
    buffer.words[0] = 1;
    expect_success(.blocks = 2000, .seed = 3,
                   .body = "mad.wide.u32 %d0, %block, 4, %buffer;"
                           "wait: ld.acquire.gpu.u32 %r0, [%d0]; setp.eq.u32 %p0, %r0, 0;"
                           "@%p0 bra wait; add.u32 %r0, %r0, 1; st.release.gpu.u32 [%d0+4], %r0;");
    expect_word(2000, 2001);
}

Test(threads, a_thread_may_wait_for_a_later_one, .timeout = 60)
{
    expect_success(.threads = 64,
                   .body = "setp.eq.u32 %p0, %thread, 63; @%p0 st.volatile.u32 [%buffer+512], 9;"
                           "wait: ld.volatile.u32 %r0, [%buffer+512]; setp.eq.u32 %p0, %r0, 0;"
                           "@%p0 bra wait; st.u32 [%mine], %r0;");
    expect_word(0, 9);
}
