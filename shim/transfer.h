/* shim/transfer.h: turns the driver's many forms of copy and memset into one.
 * Call without the recorder's lock. A copy within the host, or into an array, is OP_OTHER. */
#pragma once

#include "shim/work.h"

struct transfer transfer_linear(enum op_kind kind, uint64_t target, uint64_t source, size_t size);
struct transfer transfer_unified(uint64_t target, uint64_t source, size_t size);
struct transfer transfer_from_host(uint64_t target, uint64_t source, size_t size);
struct transfer transfer_to_host(uint64_t target, uint64_t source, size_t size);
struct transfer transfer_into_array(size_t size);
struct transfer transfer_from_array(uint64_t target, bool said_to_be_host, size_t size);
struct transfer transfer_2d(const CUDA_MEMCPY2D *copy);
struct transfer transfer_3d(const CUDA_MEMCPY3D *copy);
struct transfer transfer_3d_peer(const CUDA_MEMCPY3D_PEER *copy);
struct transfer transfer_3d_batched(const CUDA_MEMCPY3D_BATCH_OP *copy);
struct transfer transfer_memset(uint64_t target, size_t pitch, size_t row_bytes, size_t rows);

/* A write is a memset, and a wait has a target of size 0. False for an operation of unknown kind.
 */
bool transfer_mem_op(const CUstreamBatchMemOpParams *operation, struct transfer *transfer);

/* For a download that is about to be queued. Memory that is not in the table, such as what a graph
 * allocated, can still be probed just ahead of the copy, which keeps it alive that long. */
void transfer_ask_reach(struct transfer *download);
