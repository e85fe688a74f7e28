/* What PyTorch and nvcc's start-up code import, and the stand-in does not do. */
#include "unimplemented.h"

UNIMPLEMENTED(__cudaInitModule)
UNIMPLEMENTED(__cudaRegisterManagedVar)
UNIMPLEMENTED(cudaDeviceEnablePeerAccess)
UNIMPLEMENTED(cudaGraphDebugDotPrint)
UNIMPLEMENTED(cudaIpcCloseMemHandle)
UNIMPLEMENTED(cudaIpcGetEventHandle)
UNIMPLEMENTED(cudaIpcGetMemHandle)
UNIMPLEMENTED(cudaIpcOpenEventHandle)
UNIMPLEMENTED(cudaIpcOpenMemHandle)
UNIMPLEMENTED(cudaMemPoolSetAccess)
UNIMPLEMENTED(cudaMemcpyPeerAsync)
UNIMPLEMENTED(cudaProfilerStart)
UNIMPLEMENTED(cudaProfilerStop)
UNIMPLEMENTED(cudaStreamAddCallback)
