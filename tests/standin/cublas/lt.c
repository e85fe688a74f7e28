/* cuBLASLt does nothing here. It exists so that PyTorch does not reach NVIDIA's, which would take
 * the stand-in's handle for one of its own. */
#include "unimplemented.h"

UNIMPLEMENTED(cublasLtGetVersion)
UNIMPLEMENTED(cublasLtMatmul)
UNIMPLEMENTED(cublasLtMatmulAlgoGetHeuristic)
UNIMPLEMENTED(cublasLtMatmulDescCreate)
UNIMPLEMENTED(cublasLtMatmulDescDestroy)
UNIMPLEMENTED(cublasLtMatmulDescSetAttribute)
UNIMPLEMENTED(cublasLtMatmulPreferenceCreate)
UNIMPLEMENTED(cublasLtMatmulPreferenceDestroy)
UNIMPLEMENTED(cublasLtMatmulPreferenceSetAttribute)
UNIMPLEMENTED(cublasLtMatrixLayoutCreate)
UNIMPLEMENTED(cublasLtMatrixLayoutDestroy)
UNIMPLEMENTED(cublasLtMatrixLayoutSetAttribute)
