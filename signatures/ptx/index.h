/* signatures/ptx/index.h: where each function of a PTX module is, without reading any. */
#pragma once

#include "signatures/ptx/lexer.h"

struct ptx_index;

/* Takes over `text`, which may be NULL. NULL if it is not whole 64-bit PTX. */
struct ptx_index *ptx_index_create(char *text);
void ptx_index_free(struct ptx_index *index);

/* The text after the `.entry` or `.func` of a definition; NULL unless there is exactly one. */
const char *ptx_index_find(const struct ptx_index *index, struct token name, bool is_kernel);

/* The name of each kernel in turn; false past the last. `*at` starts at 0. */
bool ptx_index_next_kernel(const struct ptx_index *index, uint32_t *at, struct token *name);
