#include "signatures/fatbin.h"

#include <lz4.h>
#include <stdlib.h>
#include <zstd.h>

#include "signatures/bytes.h"

/* No header describes the format. These are the offsets and flags that nvcc writes. */
#define FATBIN_MAGIC UINT32_C(0xba55ed50)
enum { AT_VERSION = 4, AT_HEADER_BYTES = 6, AT_CONTENT_BYTES = 8 };
enum {
    ENTRY_KIND = 0,
    ENTRY_HEADER_BYTES = 4,
    ENTRY_PADDED_BYTES = 8,
    ENTRY_PACKED_BYTES = 16,
    ENTRY_SM = 28,
    ENTRY_FLAGS = 40,
    ENTRY_UNPACKED_BYTES = 56,
    ENTRY_SMALLEST_HEADER = 64,
};
enum { FLAG_LZ4 = 0x2000, FLAG_ZSTD = 0x8000, FLAG_EXACT = 0x100000, FLAG_FAMILY = 0x200000 };

enum { MAX_UNPACKED_BYTES = 512 << 20 };

uint64_t fatbin_size(struct bytes head)
{
    uint64_t content = bytes_number(head, AT_CONTENT_BYTES, 8);
    bool known = bytes_number(head, 0, 4) == FATBIN_MAGIC &&
                 bytes_number(head, AT_VERSION, 2) == 1 &&
                 bytes_number(head, AT_HEADER_BYTES, 2) == FATBIN_HEADER_BYTES;

    return known && content < INT64_MAX ? FATBIN_HEADER_BYTES + content : 0;
}

bool fatbin_next(struct bytes fatbin, uint64_t *at, struct code *code)
{
    uint64_t start = FATBIN_HEADER_BYTES + *at;
    uint64_t header = bytes_number(fatbin, start + ENTRY_HEADER_BYTES, 4);
    uint64_t padded = bytes_number(fatbin, start + ENTRY_PADDED_BYTES, 8);
    uint64_t flags = bytes_number(fatbin, start + ENTRY_FLAGS, 8);
    bool packed = flags & (FLAG_LZ4 | FLAG_ZSTD);
    uint64_t stored = packed ? bytes_number(fatbin, start + ENTRY_PACKED_BYTES, 4) : padded;

    if (header < ENTRY_SMALLEST_HEADER || !bytes_hold(fatbin, start + header, padded) ||
        stored > padded)
        return false;
    *code = (struct code){
        .kind = (uint32_t)bytes_number(fatbin, start + ENTRY_KIND, 2),
        .sm = (uint32_t)bytes_number(fatbin, start + ENTRY_SM, 4),
        .stored = {fatbin.data + start + header, stored},
        .unpacked_size = packed ? bytes_number(fatbin, start + ENTRY_UNPACKED_BYTES, 8) : stored,
    };
    if (flags & (FLAG_EXACT | FLAG_FAMILY))
        code->variant = flags & FLAG_EXACT ? VARIANT_EXACT : VARIANT_FAMILY;
    if (packed)
        code->packing = flags & FLAG_LZ4 ? PACKING_LZ4 : PACKING_ZSTD;
    *at += header + padded;
    return true;
}

static bool can_run(const struct code *code, unsigned sm)
{
    if (code->variant == VARIANT_EXACT)
        return code->sm == sm;
    return code->sm <= sm &&
           (code->sm / 10 == sm / 10 || (code->kind == CODE_PTX && code->variant == VARIANT_PLAIN));
}

/* The newest code of a kind. Which of two equally new ones the driver takes is not documented. */
struct contest {
    struct code best;
    bool tied;
};

static void enter(struct contest *contest, const struct code *code)
{
    if (!contest->best.kind || code->sm > contest->best.sm)
        *contest = (struct contest){*code, false};
    else if (code->sm == contest->best.sm)
        contest->tied = true;
}

struct choice fatbin_choose(struct bytes fatbin, unsigned sm)
{
    struct contest cubins = {0};
    struct contest ptx = {0};
    struct contest unfit_ptx = {0};
    bool has_unknown = false;
    uint64_t size = fatbin_size(fatbin);
    uint64_t at = 0;
    struct code code;

    if (!size || size > fatbin.size)
        return (struct choice){0};
    fatbin.size = size;
    while (fatbin_next(fatbin, &at, &code)) {
        if (code.kind == CODE_PTX)
            enter(can_run(&code, sm) ? &ptx : &unfit_ptx, &code);
        else if (code.kind != CODE_CUBIN)
            has_unknown = true;
        else if (can_run(&code, sm))
            enter(&cubins, &code);
    }
    if (FATBIN_HEADER_BYTES + at != size)
        return (struct choice){0};

    /* A program can make the driver prefer PTX, so a cubin's own PTX must also be the newest. */
    bool twins =
        !cubins.tied && cubins.best.sm == ptx.best.sm && cubins.best.variant == ptx.best.variant;

    return (struct choice){
        .cubin = cubins.tied ? (struct code){0} : cubins.best,
        .ptx = ptx.best.kind ? ptx.best : unfit_ptx.best,
        .ptx_runs = ptx.best.kind && !ptx.tied && (cubins.best.kind ? twins : !has_unknown),
    };
}

static bool unpack(const struct code *code, unsigned char *out, size_t size)
{
    struct bytes in = code->stored;

    switch (code->packing) {
    case PACKING_LZ4:
        return in.size <= LZ4_MAX_INPUT_SIZE &&
               LZ4_decompress_safe((const char *)in.data, (char *)out, (int)in.size, (int)size) ==
                   (int)size;
    case PACKING_ZSTD:
        return ZSTD_decompress(out, size, in.data, in.size) == size;
    default:
        memcpy(out, in.data, size);
        return true;
    }
}

unsigned char *code_unpack(const struct code *code, size_t *size)
{
    bool plausible = code->kind && code->unpacked_size <= MAX_UNPACKED_BYTES;
    unsigned char *out = plausible ? malloc(code->unpacked_size + 1) : NULL;

    if (!out || !unpack(code, out, code->unpacked_size)) {
        free(out);
        return NULL;
    }
    *size = code->unpacked_size;
    out[*size] = '\0';
    return out;
}
