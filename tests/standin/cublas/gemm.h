/* tests/standin/cublas/gemm.h: picks a GEMM kernel by type and shape, and launches it. Safe from
 * any thread. */
#pragma once

#include <library_types.h>

#include "gemm_kernels.h"
#include "runtime.h"

/* The type is that of all three matrices. Sums are float32, or float64 for float64. */
bool gemm_launch(cudaDataType type, struct gemm_operands operands, int batch_count,
                 cudaStream_t stream);
