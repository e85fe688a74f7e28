/* signatures/fatbin.h: the container of a module's cubins and PTX, and which of them a GPU runs. */
#pragma once

#include "signatures/signature.h"

enum { FATBIN_HEADER_BYTES = 16 };

enum code_kind { CODE_NONE = 0, CODE_PTX = 1, CODE_CUBIN = 2 };

enum packing { PACKING_NONE, PACKING_LZ4, PACKING_ZSTD };

/* The suffix of a target such as sm_90a, which the source can test for. */
enum variant { VARIANT_PLAIN, VARIANT_FAMILY, VARIANT_EXACT };

struct code {
    uint32_t kind;
    uint32_t sm;
    enum variant variant;
    enum packing packing;
    struct bytes stored;
    uint64_t unpacked_size;
};

/* Either may be of CODE_NONE. */
struct choice {
    struct code cubin; /* the one that runs */
    struct code ptx;
    bool ptx_runs; /* it is compiled for the GPU, or is of the cubin's architecture */
};

/* The whole fatbin's size from its first bytes; 0 if they are no fatbin's. */
uint64_t fatbin_size(struct bytes head);

/* Moves `*at`, which starts at 0, over one entry. False at the end and at a damaged entry. */
bool fatbin_next(struct bytes fatbin, uint64_t *at, struct code *code);

/* `sm` is the GPU's: 86 for compute capability 8.6. A damaged fatbin gives nothing. */
struct choice fatbin_choose(struct bytes fatbin, unsigned sm);

/* A copy with a NUL after it, for free(). NULL if it is damaged or memory is short. */
unsigned char *code_unpack(const struct code *code, size_t *size);
