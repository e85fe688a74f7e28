/* tests/standin/driver/operand.h: the memory that a copy or memset names. */
#pragma once

#include "operation.h"

struct extent {
    size_t width; /* in bytes */
    size_t height;
    size_t depth;
};

/* Sets the operand's place and owner, given its address and pitches. Refuses memory that is not of
 * `type`, or that leaves its allocation. The extent is not empty. */
CUresult operand_classify(struct operand *operand, CUmemorytype type, struct extent extent);

uint64_t operand_row(const struct operand *operand, size_t y, size_t z);

/* The host bytes behind `address`, with `*size` cut to what is contiguous. NULL if the memory is
 * gone. Needs no lock. */
char *operand_bytes(const struct operand *operand, uint64_t address, size_t *size);
