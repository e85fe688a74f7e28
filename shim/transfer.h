/* shim/transfer.h: turns the driver's many forms of copy and memset into one.
 * Call without the recorder's lock. A copy within the host, or of an array, is OP_OTHER. */
#pragma once

#include "shim/work.h"

struct transfer transfer_linear(enum op_kind kind, uint64_t target, uint64_t source, size_t size);
struct transfer transfer_unified(uint64_t target, uint64_t source, size_t size);
struct transfer transfer_from_host(uint64_t target, uint64_t source, size_t size);
struct transfer transfer_to_host(uint64_t target, uint64_t source, size_t size);
struct transfer transfer_2d(const CUDA_MEMCPY2D *copy);
struct transfer transfer_3d(const CUDA_MEMCPY3D *copy);
struct transfer transfer_memset(uint64_t target, size_t pitch, size_t row_bytes, size_t rows);
