/* tests/standin/ptx/abi.h: what a translated kernel and the executor share. Its text is pasted
 * into every translation, so it includes nothing of the project. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Generic addresses of the spaces other than global: far above any host or device pointer. */
#define PTX_SHARED_WINDOW UINT64_C(0xfff1000000000000)
#define PTX_LOCAL_WINDOW UINT64_C(0xfff2000000000000)
#define PTX_PARAM_WINDOW UINT64_C(0xfff3000000000000)
#define PTX_WINDOW_BYTES UINT64_C(0x100000000)

enum { PTX_WARP_SIZE = 32, PTX_SPAN_SLOTS = 32, PTX_POLLS_PER_TURN = 256 };

/* Why a thread's function came back. After the last three, calling it again resumes it. */
enum ptx_pause { PTX_RETURNED, PTX_EXITED, PTX_AT_BARRIER, PTX_AT_WARP_OPERATION, PTX_POLLING };

enum ptx_collective {
    PTX_SYNC,
    PTX_SHUFFLE_UP,
    PTX_SHUFFLE_DOWN,
    PTX_SHUFFLE_BUTTERFLY,
    PTX_SHUFFLE_INDEX,
    PTX_ALL,
    PTX_ANY,
    PTX_UNIFORM,
    PTX_BALLOT,
    PTX_MATCH_ANY,
    PTX_MATCH_ALL,
    PTX_SUM,
    PTX_MINIMUM,
    PTX_MAXIMUM,
    PTX_AND,
    PTX_OR,
    PTX_XOR,
    PTX_ACTIVE_MASK,
    /* From here on they work on fragments. For rows, a selector of 1 transposes. */
    PTX_MATRIX_PRODUCT,
    PTX_ROWS_TO_FRAGMENTS,
    PTX_FRAGMENTS_TO_ROWS,
    PTX_TRANSPOSE_FRAGMENTS,
};

enum ptx_matrix_element {
    PTX_MATRIX_F32,
    PTX_MATRIX_TF32,
    PTX_MATRIX_F16,
    PTX_MATRIX_BF16,
    PTX_MATRIX_S32,
    PTX_MATRIX_S8,
};

/* D = A * B + C, where A is 16 by `depth` and B is `depth` by 8. */
struct ptx_product {
    uint8_t factor;
    uint8_t sum;
    uint8_t depth;
};

/* Where a product's operands start among the fragments. Every answer starts at 0. */
enum { PTX_FRAGMENT_A = 0, PTX_FRAGMENT_B = 4, PTX_FRAGMENT_C = 6, PTX_FRAGMENT_COUNT = 10 };

/* What a paused thread asks of its warp or block, and the answer. */
struct ptx_request {
    enum ptx_collective operation;
    uint32_t members;  /* a mask of lanes; at a barrier, a thread count or 0 for all */
    uint32_t selector; /* a shuffle's lane, a barrier's number, or the site of an activemask */
    uint32_t clamp;    /* of a shuffle */
    int64_t value;
    uint32_t result;
    bool predicate;
    struct ptx_product product;
    uint32_t fragments[PTX_FRAGMENT_COUNT];
};

struct ptx_cached_span {
    uint64_t base;
    uint64_t size;
    uint8_t *host;
};

struct ptx_grid {
    uint32_t block_count[3];
    uint32_t block_size[3];
    uint32_t param_bytes;
    uint32_t shared_bytes;
    uint32_t dynamic_shared_bytes;
    uint32_t local_bytes;
    const uint8_t *params;
    const uint64_t *variables;
    uint64_t bytes_read;
    uint64_t bytes_written;
    /* Each access in the code has a slot, which remembers the allocation it last touched. */
    struct ptx_cached_span spans[PTX_SPAN_SLOTS];
};

struct ptx_thread {
    struct ptx_grid *grid;
    uint8_t *shared;
    uint8_t *local;
    uint32_t block_id[3];
    uint32_t thread_id[3];
    uint32_t rank; /* in the block */
    uint32_t polls;
    bool carry;
    struct ptx_request request;
};

enum ptx_access { PTX_READ = 1, PTX_WRITE = 2, PTX_GENERIC = 4 };
enum ptx_format { PTX_F64, PTX_F32, PTX_TF32, PTX_F16, PTX_BF16, PTX_E4M3, PTX_E5M2 };
enum ptx_rounding { PTX_NEAREST, PTX_TOWARD_ZERO, PTX_DOWN, PTX_UP, PTX_NEAREST_AWAY };
enum ptx_arithmetic { PTX_ADD, PTX_MULTIPLY, PTX_DIVIDE, PTX_FMA, PTX_SQRT };

/* The slow and the rare, kept out of the translations so that they compile quickly. A call that
 * faults does not return. */
struct ptx_services {
    void *(*locate)(struct ptx_thread *thread, uint64_t address, uint32_t size, unsigned access,
                    unsigned slot);
    void (*bad_access)(struct ptx_thread *thread, const char *space, uint64_t address,
                       uint32_t size);
    void (*trap)(struct ptx_thread *thread);
    void (*unsupported)(struct ptx_thread *thread, const char *what);
    void (*assert_failed)(struct ptx_thread *thread, uint64_t message, uint64_t file, uint32_t line,
                          uint64_t function);
    int32_t (*print)(struct ptx_thread *thread, uint64_t format, uint64_t arguments);
    void (*set_conditional)(struct ptx_thread *thread, uint64_t handle, uint32_t value);
    uint64_t (*nanoseconds)(void);
    uint64_t (*round_float)(double value, enum ptx_format format, enum ptx_rounding rounding,
                            bool saturate);
    uint64_t (*round_integer)(uint64_t bits, bool is_signed, enum ptx_format format,
                              enum ptx_rounding rounding);
    double (*directed)(enum ptx_arithmetic operation, enum ptx_format format,
                       enum ptx_rounding rounding, double a, double b, double c);
};

/* The one symbol that a translation exports, as `ptx_program`. */
struct ptx_program {
    /* `frame` holds the registers that outlive a pause, after a uint32_t that is 0 at the start.
     * `stack` is the offset of the function's variables in local memory. */
    enum ptx_pause (*run)(struct ptx_thread *thread, void *frame, uint32_t stack);
    uint32_t frame_bytes; /* 0 if the kernel never pauses */
    const struct ptx_services **services;
};
