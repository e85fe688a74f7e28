/* A small device for the executor's tests: one buffer, which every test kernel gets a pointer to.
 */
#pragma once

#include "ptx.h"

#include <criterion/criterion.h>

#define PTX_HEADER ".version 8.7\n.target sm_120\n.address_size 64\n"
#define BUFFER_ADDRESS UINT64_C(0x7000000000)
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum { BUFFER_WORDS = 4096 };

union buffer {
    uint32_t words[BUFFER_WORDS];
    uint64_t longs[BUFFER_WORDS / 2];
};

extern union buffer buffer;
extern struct ptx_device device;
extern unsigned managed_variables;
extern struct ptx_result result;

/* Members left 0 give one block of one thread. */
struct trial {
    const char *declarations; /* at module scope */
    /* It may use %p0-7, %h0-7, %r0-7 and %d0-7; %buffer; %thread and %block, the x indices; and
     * %mine, the address of the buffer's word for this thread. */
    const char *body;
    uint32_t blocks;
    uint32_t threads;
    uint32_t dynamic_shared_bytes;
    uint64_t seed;
    uint64_t atomics_seed;
};

/* The module lasts until the test ends. */
struct ptx_module *open_module(const void *image);
enum ptx_status run_trial(struct trial trial);

#define expect_success(...)                                                                        \
    cr_assert_eq(run_trial((struct trial){__VA_ARGS__}), PTX_OK, "%s", result.message)
#define expect_status(status, ...) cr_expect_eq(run_trial((struct trial){__VA_ARGS__}), status)
#define expect_word(index, value)                                                                  \
    cr_expect_eq(buffer.words[index], (uint32_t)(value), "word %d is %#x, not %#x", (int)(index),  \
                 buffer.words[index], (uint32_t)(value))
