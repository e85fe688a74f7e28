/* signatures/ptx/analysis.h: reads a kernel and the functions that it calls into one flow. */
#pragma once

#include "signatures/ptx/index.h"
#include "signatures/signature.h"

/* For free(). NULL if the kernel is not there, or cannot be read to its end. */
struct signature *ptx_analyse(const struct ptx_index *index, const char *symbol);
