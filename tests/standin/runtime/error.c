/* The thread's last error, and the names of errors. */
#include <stddef.h>

#include "runtime.h"

#define ERROR(code, text)                                                                          \
    {                                                                                              \
        code, #code, text                                                                          \
    }

static const struct error_text {
    cudaError_t code;
    const char *name;
    const char *text;
} error_texts[] = {
    ERROR(cudaSuccess, "no error"),
    ERROR(cudaErrorInvalidValue, "invalid argument"),
    ERROR(cudaErrorMemoryAllocation, "out of memory"),
    ERROR(cudaErrorInitializationError, "initialization error"),
    ERROR(cudaErrorCudartUnloading, "driver shutting down"),
    ERROR(cudaErrorInvalidSymbol, "invalid device symbol"),
    ERROR(cudaErrorInvalidMemcpyDirection, "invalid copy direction for memcpy"),
    ERROR(cudaErrorInsufficientDriver, "the driver is missing or too old for this runtime"),
    ERROR(cudaErrorMissingConfiguration, "the launch was not configured"),
    ERROR(cudaErrorInvalidDeviceFunction, "invalid device function"),
    ERROR(cudaErrorNoDevice, "no CUDA-capable device is detected"),
    ERROR(cudaErrorInvalidDevice, "invalid device ordinal"),
    ERROR(cudaErrorInvalidKernelImage, "device kernel image is invalid"),
    ERROR(cudaErrorDeviceUninitialized, "invalid device context"),
    ERROR(cudaErrorNoKernelImageForDevice, "no kernel image is available for the device"),
    ERROR(cudaErrorInvalidPtx, "the PTX is invalid"),
    ERROR(cudaErrorUnsupportedPtxVersion, "the PTX is newer than the driver"),
    ERROR(cudaErrorInvalidResourceHandle, "invalid resource handle"),
    ERROR(cudaErrorIllegalState, "the operation cannot be performed in the present state"),
    ERROR(cudaErrorLossyQuery, "the query would lose information"),
    ERROR(cudaErrorSymbolNotFound, "named symbol not found"),
    ERROR(cudaErrorNotReady, "device not ready"),
    ERROR(cudaErrorIllegalAddress, "an illegal memory access was encountered"),
    ERROR(cudaErrorLaunchOutOfResources, "too many resources requested for launch"),
    ERROR(cudaErrorContextIsDestroyed, "context is destroyed"),
    ERROR(cudaErrorAssert, "device-side assert triggered"),
    ERROR(cudaErrorHostMemoryAlreadyRegistered, "the host memory is already registered"),
    ERROR(cudaErrorHostMemoryNotRegistered, "the host memory is not registered"),
    ERROR(cudaErrorMisalignedAddress, "misaligned address"),
    ERROR(cudaErrorLaunchFailure, "unspecified launch failure"),
    ERROR(cudaErrorNotPermitted, "operation not permitted"),
    ERROR(cudaErrorNotSupported, "operation not supported"),
    ERROR(cudaErrorStreamCaptureUnsupported, "operation not permitted when stream is capturing"),
    ERROR(cudaErrorStreamCaptureInvalidated, "an earlier error ended the capture"),
    ERROR(cudaErrorStreamCaptureMerge, "the operation would merge two captures"),
    ERROR(cudaErrorStreamCaptureUnmatched, "the capture did not begin in this stream"),
    ERROR(cudaErrorStreamCaptureUnjoined, "capturing stream has unjoined work"),
    ERROR(cudaErrorStreamCaptureIsolation, "dependency created on uncaptured work"),
    ERROR(cudaErrorStreamCaptureImplicit, "the legacy stream would depend on a capturing stream"),
    ERROR(cudaErrorCapturedEvent, "the event was last recorded in a capturing stream"),
    ERROR(cudaErrorStreamCaptureWrongThread, "the capture began in another thread"),
    ERROR(cudaErrorGraphExecUpdateFailure, "the graph update was refused"),
    ERROR(cudaErrorUnknown, "unknown error"),
};

static _Thread_local cudaError_t last_error;

cudaError_t runtime_error(cudaError_t error)
{
    if (error != cudaSuccess && error != cudaErrorNotReady)
        last_error = error;
    return error;
}

cudaError_t runtime_result(CUresult result)
{
    /* The two APIs number their common errors alike. */
    return runtime_error((cudaError_t)result);
}

cudaError_t cudaPeekAtLastError(void)
{
    return last_error;
}

cudaError_t cudaGetLastError(void)
{
    cudaError_t error = last_error;

    last_error = cudaSuccess;
    return error;
}

static const struct error_text *describe(cudaError_t error)
{
    static const struct error_text unrecognized = {
        .name = "unrecognized error code",
        .text = "unrecognized error code",
    };

    for (size_t i = 0; i < sizeof error_texts / sizeof *error_texts; i++)
        if (error_texts[i].code == error)
            return &error_texts[i];
    return &unrecognized;
}

const char *cudaGetErrorName(cudaError_t error)
{
    return describe(error)->name;
}

const char *cudaGetErrorString(cudaError_t error)
{
    return describe(error)->text;
}
