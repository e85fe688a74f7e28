#include "shim/context.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "shim/driver.h"
#include "shim/float_mode.h"
#include "shim/images.h"
#include "shim/kernel_table.h"
#include "shim/probe_image.h"
#include "shim/provenance.h"
#include "shim/recorder.h"
#include "shim/rules/asserts.h"
#include "shim/settings.h"
#include "shim/tracing/tracing.h"

/* Only ever prepended to, so it is read without a lock. */
static _Atomic(struct context *) contexts;
static pthread_mutex_t setting_up = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool stream_is_foreign;

bool place_of_thread(struct place *place)
{
    return driver.cuCtxGetCurrent(&place->context) == CUDA_SUCCESS && place->context &&
           driver.cuCtxGetDevice(&place->device) == CUDA_SUCCESS;
}

struct context *context_find(CUcontext handle)
{
    for (struct context *context = contexts; context; context = context->next)
        if (context->place.context == handle && !context->gone)
            return context;
    return NULL;
}

/* All at once, before the application's first kernel: a later load could wait for that kernel. */
static bool load_kernels(struct context *context)
{
    char *image = probe_image_for(context->place.device);
    CUmodule module;

    context->has_probes = image != NULL;
    if (!image)
        return recorder_is_running() &&
               recorder_check(driver.cuStreamCreate(&context->idle_stream, CU_STREAM_NON_BLOCKING),
                              "create a stream");
    /* The driver compiles them on this thread. */
    fenv_t float_mode = float_mode_reset();
    CUresult result = driver.cuModuleLoadData(&module, image);

    float_mode_restore(&float_mode);
    free(image);
    if (result == CUDA_SUCCESS)
        result = driver.cuModuleGetFunction(&context->probe_few, module, "phaseshim_probe_few");
    if (result == CUDA_SUCCESS)
        result = driver.cuModuleGetFunction(&context->probe_many, module, "phaseshim_probe_many");
    if (result == CUDA_SUCCESS)
        result =
            driver.cuModuleGetFunction(&context->tell_checker, module, "phaseshim_tell_checker");
    if (result == CUDA_SUCCESS)
        result = driver.cuStreamCreate(&context->idle_stream, CU_STREAM_NON_BLOCKING);
    return recorder_check(result, "load the probe kernels, which need the driver's JIT");
}

/* The mapping is ours and not the driver's, so it stays readable when the context dies. NULL stops
 * the recording. */
static void *map_for_device(uint64_t size, uint64_t *device_address)
{
    void *host = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CUdeviceptr address = 0;

    if (host == MAP_FAILED) {
        recorder_stop("there is no memory for the ring; lower PHASESHIM_RING");
        return NULL;
    }
    /* A fork must not turn pages that the GPU writes into copies. */
    madvise(host, size, MADV_DONTFORK);
    CUresult result = driver.cuMemHostRegister_v2(host, size, CU_MEMHOSTREGISTER_DEVICEMAP);
    if (result == CUDA_SUCCESS)
        result = driver.cuMemHostGetDevicePointer_v2(&address, host, 0);
    else
        munmap(host, size);
    *device_address = address;
    return recorder_check(result, "map the ring for the GPU (a lower PHASESHIM_RING may help)")
               ? host
               : NULL;
}

static bool map_ring(struct ring *ring)
{
    enum { PAGE = 4096 };

    ring->size = settings.ring_bytes / PAGE * PAGE;
    ring->host = map_for_device(ring->size, &ring->device_address);
    return ring->host != NULL;
}

static bool map_phase_logs(struct context *context)
{
    if (!asserts_log_bytes())
        return true;
    struct phase_log *logs = map_for_device(asserts_log_bytes(), &context->phase_logs);

    if (logs && !asserts_watch_logs(logs))
        recorder_stop(OUT_OF_MEMORY);
    return recorder_is_running();
}

static struct context *set_up(void)
{
    struct context *context = calloc(1, sizeof *context);

    if (!context) {
        recorder_stop(OUT_OF_MEMORY);
        return NULL;
    }
    CUstreamCaptureMode mode = capture_mode_relax();
    bool placed = place_of_thread(&context->place);
    bool ready =
        placed && load_kernels(context) && map_ring(&context->ring) && map_phase_logs(context);

    capture_mode_restore(mode);
    if (!ready) {
        if (!placed)
            recorder_stop("the driver does not name the context's device");
        free(context);
        return NULL;
    }
    cJSON *record = provenance_device(context->place.device);

    context->next = contexts;
    context->number = context->next ? context->next->number + 1 : 1;
    json_put(record, "context", json_count(context->number));
    recorder_note(record);
    contexts = context;
    return context;
}

struct context *context_current(void)
{
    CUcontext handle = NULL;

    if (driver.cuCtxGetCurrent(&handle) != CUDA_SUCCESS || !handle)
        return NULL;
    struct context *context = context_find(handle);
    if (context)
        return context;

    /* Outside our lock, since it takes the loader's. */
    recorder_note(provenance_libraries());
    pthread_mutex_lock(&setting_up);
    context = context_find(handle);
    if (!context && recorder_is_running())
        context = set_up();
    pthread_mutex_unlock(&setting_up);
    return context;
}

struct context *context_of_stream(CUstream stream)
{
    struct context *own = context_current();
    CUcontext owner = NULL;

    if (driver.cuStreamGetCtx(stream, &owner) != CUDA_SUCCESS)
        return NULL;
    stream_is_foreign = !own || own->place.context != owner;
    return stream_is_foreign ? context_find(owner) : own;
}

bool context_enter(const struct context *context)
{
    return stream_is_foreign && recorder_check(driver.cuCtxPushCurrent_v2(context->place.context),
                                               "enter a stream's context");
}

void context_leave(bool entered)
{
    CUcontext left;

    if (entered)
        recorder_check(driver.cuCtxPopCurrent_v2(&left), "leave a stream's context");
}

CUresult context_health(const struct context *context)
{
    if (tracing_in_callback())
        return CUDA_SUCCESS;
    CUstreamCaptureMode mode = capture_mode_relax();
    CUresult result = driver.cuStreamQuery(context->idle_stream);

    capture_mode_restore(mode);
    return result == CUDA_ERROR_NOT_READY || context->gone ? CUDA_SUCCESS : result;
}

void context_forget(CUcontext handle)
{
    struct context *context = context_find(handle);

    recorder_lock();
    memory_forget_context(handle);
    if (context) {
        context->gone = true;
        recorder_retire_ring(context);
    }
    recorder_unlock();
    kernel_table_forget_handles();
    images_forget_context(handle);
}
