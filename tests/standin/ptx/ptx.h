/* tests/standin/ptx/ptx.h: runs PTX kernels on the CPU. It knows images, kernels and one launch
 * at a time, and nothing of streams, contexts or graphs.
 *
 * Ownership: a module owns its kernels. Every call is safe from any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct ptx_module;
struct ptx_kernel;

enum ptx_status {
    PTX_OK,
    PTX_INVALID_IMAGE,
    PTX_INVALID_PTX,
    PTX_NO_CODE_FOR_GPU,
    PTX_UNSUPPORTED_VERSION,
    PTX_NOT_FOUND,
    PTX_ILLEGAL_ADDRESS,
    PTX_MISALIGNED_ADDRESS,
    PTX_ASSERT,
    PTX_TRAP,
};

/* Device addresses [base, base + size) are the bytes at `host`. */
struct ptx_span {
    uint64_t base;
    uint64_t size;
    void *host;
};

/* What the driver tells the executor about the GPU that it poses as. */
struct ptx_device {
    int sm;      /* 120 for compute capability 12.0 */
    int max_isa; /* 84 for PTX ISA 8.4 */
    void *owner;
    /* The accessible allocation that holds `address`; false if there is none. */
    bool (*find_span)(void *owner, uint64_t address, struct ptx_span *out);
    /* Device memory for a module's variables. The driver frees it with the module. */
    bool (*allocate_global)(void *owner, uint64_t size, bool managed, struct ptx_span *out);
    /* cudaGraphSetConditional. The kernel faults if this is NULL or returns false. */
    bool (*set_conditional)(void *owner, uint64_t handle, uint32_t value);
    /* Called again and again while every resident block only polls. May be NULL. */
    void (*waiting)(void *owner);
};

struct ptx_param {
    uint32_t offset;
    uint32_t size;
};

struct ptx_signature {
    const char *name;
    const struct ptx_param *params;
    uint32_t param_count;
    uint32_t param_bytes;
    uint32_t static_shared_bytes;
    uint32_t max_threads_per_block;
};

struct ptx_launch {
    uint32_t grid[3];
    uint32_t block[3];
    uint32_t dynamic_shared_bytes;
    const void *params; /* packed at the signature's offsets */
    uint64_t seed;      /* picks the order in which blocks run */
    /* Unless 0, it picks the order of blocks, warps and lanes in a kernel that has atomics. */
    uint64_t atomics_seed;
    /* If set, it is told of every access to global memory, which is slow. */
    void (*touched)(void *touches, uint64_t address, bool is_write);
    void *touches;
};

struct ptx_result {
    uint64_t global_bytes_read;
    uint64_t global_bytes_written;
    char message[256]; /* says what went wrong, where the status is not PTX_OK */
};

/* `image` is a fatbin, its wrapper, a cubin that carries PTX, or NUL-terminated PTX. A preserved
 * image outlives the module and is not copied. `device` is copied. */
enum ptx_status ptx_module_open(const void *image, bool preserved, const struct ptx_device *device,
                                struct ptx_module **out);
void ptx_module_close(struct ptx_module *module);

/* The same name always gives the same kernel. */
enum ptx_status ptx_module_kernel(struct ptx_module *module, const char *name,
                                  struct ptx_kernel **out);
enum ptx_status ptx_module_global(struct ptx_module *module, const char *name,
                                  struct ptx_span *out);
/* The kernels' names in the module's order, owned by it; NULL past the last, or if it is invalid.
 */
const char *ptx_module_kernel_name(struct ptx_module *module, size_t index);

const struct ptx_signature *ptx_kernel_signature(const struct ptx_kernel *kernel);

/* Runs the whole grid on the calling thread. An unknown opcode stops the process with its name. */
enum ptx_status ptx_kernel_run(struct ptx_kernel *kernel, const struct ptx_launch *launch,
                               struct ptx_result *result);
