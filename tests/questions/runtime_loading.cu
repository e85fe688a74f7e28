/* Does the runtime load its images through a public call, and what does it pass? */
#include <cuda_runtime.h>
#include <cupti.h>
#include <string.h>

#include "profiling.h"
#include "question.h"

static const char *call = "none";
static unsigned magic;

__global__ void first(float *out)
{
    *out = 1;
}

static void note_load(void *, CUpti_CallbackDomain, CUpti_CallbackId id, const void *data)
{
    const auto *event = static_cast<const CUpti_CallbackData *>(data);

    if (id != CUPTI_DRIVER_TRACE_CBID_cuLibraryLoadData &&
        id != CUPTI_DRIVER_TRACE_CBID_cuModuleLoadData &&
        id != CUPTI_DRIVER_TRACE_CBID_cuModuleLoadDataEx &&
        id != CUPTI_DRIVER_TRACE_CBID_cuModuleLoadFatBinary)
        return;
    call = event->functionName;
    /* The image is the second argument of each. */
    memcpy(&magic, static_cast<const cuModuleLoadData_params *>(event->functionParams)->image,
           sizeof magic);
}

int main()
{
    float *out;

    subscribe(note_load, CUPTI_CB_DOMAIN_DRIVER_API);
    if (cudaMalloc(&out, sizeof *out))
        return 1;
    first<<<1, 1>>>(out);
    if (cudaDeviceSynchronize())
        return 1;
    answer("the call", call);
    answer("the image", magic == 0xBA55ED50   ? "fatbin"
                        : magic == 0x466243B1 ? "wrapper"
                                              : "another");
}
