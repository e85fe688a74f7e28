/* signatures/signature.h: what a kernel does with its arguments. Every claim errs towards "used, a
 * pointer, read and written". */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { ARGUMENT_WORD = 8, MAX_ARGUMENT_BYTES = 32764 };

enum { MAY_READ = 1, MAY_WRITE = 2, SYNCHRONISES = 4 };

struct bytes {
    const unsigned char *data;
    size_t size;
};

/* Where a parameter lies in the arguments. Only the driver or a cubin can say. */
struct parameter {
    uint32_t offset;
    uint32_t size;
};

struct word_use {
    uint8_t used;   /* a bit for each byte that the kernel may load */
    uint8_t access; /* to what the word points at; 0 if it is no pointer */
    uint8_t dtype;  /* of what it points at, if every access agrees */
    /* This alone errs the other way: the accesses whose address is this very word plus an offset.
     * SYNCHRONISES if any of them is atomic, and only that if any is volatile. */
    uint8_t proven;
};

/* These numbers are stored in the cache. */
enum signature_source {
    SIGNATURE_NONE = 0,
    SIGNATURE_PTX = 1,       /* the code that runs */
    SIGNATURE_OTHER_PTX = 2, /* another architecture's, which gives types and no more */
    SIGNATURE_SOURCE_COUNT
};

/* One block, for free(). Each parameter is cut into words from its own start. */
struct signature {
    uint32_t source;
    uint32_t word_count;
    struct signature_word {
        uint16_t parameter;
        uint8_t size;
        struct word_use use;
    } words[];
};

/* Zeroed. NULL when out of memory. */
struct signature *signature_create(enum signature_source source, uint32_t word_count);
size_t signature_bytes(uint32_t word_count);

/* Takes back all that it says but the types. */
void signature_distrust(struct signature *signature);

/* Fills `uses`, one for each aligned word of the arguments, which must be zeroed and reach the end
 * of the last parameter. False if the signature is not of these parameters. */
bool signature_place(const struct signature *signature, const struct parameter *parameters,
                     uint32_t count, struct word_use *uses);
