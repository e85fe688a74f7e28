/* report/inspect/npy.h: a tensor in NumPy's file format, version 1.0. */
#pragma once

#include <stdio.h>

#include "report/inspect/tensor.h"

/* The format has no bfloat16 or float8, so those become float32, which holds each exactly. */
enum dtype npy_dtype(enum dtype dtype);

/* For a tensor with values. A failure shows in the stream's error flag. */
void npy_write(const struct tensor *tensor, FILE *out);
