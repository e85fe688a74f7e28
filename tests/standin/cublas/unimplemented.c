/* What PyTorch, its libraries and llama.cpp import from cuBLAS, and the stand-in does not do. */
#include "unimplemented.h"

#define UNIMPLEMENTED_REAL(name) UNIMPLEMENTED(cublasS##name) UNIMPLEMENTED(cublasD##name)
#define UNIMPLEMENTED_COMPLEX(name) UNIMPLEMENTED(cublasC##name) UNIMPLEMENTED(cublasZ##name)
#define UNIMPLEMENTED_ALL(name) UNIMPLEMENTED_REAL(name) UNIMPLEMENTED_COMPLEX(name)

UNIMPLEMENTED(cublasGemmBatchedEx)
UNIMPLEMENTED(cublasGetStatusString)
UNIMPLEMENTED_ALL(gelsBatched)
UNIMPLEMENTED_ALL(geqrfBatched)
UNIMPLEMENTED_ALL(getrfBatched)
UNIMPLEMENTED_ALL(getrsBatched)
UNIMPLEMENTED_ALL(trsmBatched)
UNIMPLEMENTED_ALL(trsm_v2)
UNIMPLEMENTED_COMPLEX(dotc_v2)
UNIMPLEMENTED_COMPLEX(dotu_v2)
UNIMPLEMENTED_COMPLEX(gemmStridedBatched)
UNIMPLEMENTED_COMPLEX(gemm_v2)
UNIMPLEMENTED_COMPLEX(gemv_v2)
UNIMPLEMENTED_COMPLEX(herk_v2)
UNIMPLEMENTED_REAL(syrk_v2)
