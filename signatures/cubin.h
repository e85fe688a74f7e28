/* signatures/cubin.h: what a cubin, which is an ELF file, says of its kernels. libelf may write to
 * the image, so these take the caller's own copy. */
#pragma once

#include "signatures/signature.h"

bool cubin_has_magic(struct bytes head);

/* The cubin's size as far as its first bytes tell: ask again with that many until the answer stays.
 * 0 if it is no cubin. */
uint64_t cubin_size(struct bytes head);

/* A kernel's parameters, for free(). NULL if the kernel is not there or its records are damaged. */
struct parameter *cubin_layout(unsigned char *cubin, size_t size, const char *symbol,
                               uint32_t *count);

/* The PTX that it was assembled from, as a string for free(). Only Triton's cubins and those built
 * with line information have it. */
char *cubin_ptx(unsigned char *cubin, size_t size);
