/* api/checker.c: the phase checker of phaseshim.h. */
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "api/error.h"
#include "api/host.h"
#include "api/names.h"
#include "include/phaseshim.h"
#include "kernels/image.h"
#include "shim/message.h"

enum checker_kernel { KERNEL_UPDATE, KERNEL_RESET, KERNEL_ENABLE, KERNEL_COUNT };

struct phaseshim_checker {
    struct machine machine; /* first, for the monitor's callbacks */
    struct names callers;
    struct names phases;
    int32_t initial_phase;
    unsigned flags;
    atomic_bool captured;
    struct phaseshim_checker *next_retired;

    CUcontext context;
    unsigned long long context_id;
    CUmodule module;
    CUfunction kernels[KERNEL_COUNT];
    CUdeviceptr state;
    CUdeviceptr log; /* machine.log, as the device sees it */
};

static _Atomic(phaseshim_checker *) retired;

static const char *caller_name(const struct machine *machine, uint32_t tag)
{
    return names_text(&((phaseshim_checker *)machine)->callers, (int32_t)tag);
}

static const char *phase_name(const struct machine *machine, int32_t phase)
{
    return names_text(&((phaseshim_checker *)machine)->phases, phase);
}

/* Gives the thread's previous capture mode. A relaxed thread leaves captures intact. */
static CUstreamCaptureMode swap_capture_mode(CUstreamCaptureMode mode)
{
    host.cuThreadExchangeStreamCaptureMode(&mode);
    return mode;
}

/* A reset keeps a primary context's handle and drops all that was in it, which the id shows. */
static int enter_context(const phaseshim_checker *checker)
{
    unsigned long long id = 0;

    if (host_check(host.cuCtxGetId(checker->context, &id), "use the checker's context"))
        return -1;
    if (id != checker->context_id)
        return api_fail("the checker's context was reset; make a new checker");
    return host_check(host.cuCtxPushCurrent_v2(checker->context), "use the checker's context");
}

static void leave_context(void)
{
    CUcontext context;

    host.cuCtxPopCurrent_v2(&context);
}

/* The primary context stays retained: releasing it could destroy it under the program. */
static int choose_context(phaseshim_checker *checker, int ordinal)
{
    CUdevice current = CU_DEVICE_INVALID;
    CUdevice wanted;

    if (host.cuCtxGetCurrent(&checker->context) == CUDA_SUCCESS && checker->context)
        host.cuCtxGetDevice(&current);
    if (ordinal == PHASESHIM_CURRENT_DEVICE && current != CU_DEVICE_INVALID)
        wanted = current;
    else if (host.cuDeviceGet(&wanted, ordinal == PHASESHIM_CURRENT_DEVICE ? 0 : ordinal))
        return api_fail("there is no CUDA device %d", ordinal);
    if (wanted != current &&
        host_check(host.cuDevicePrimaryCtxRetain(&checker->context, wanted), "open the device"))
        return -1;
    return host_check(host.cuCtxGetId(checker->context, &checker->context_id), "open the device");
}

static int load_kernels(phaseshim_checker *checker)
{
    static const char *const names[KERNEL_COUNT] = {
        CHECKER_KERNEL_PREFIX "update",
        CHECKER_KERNEL_PREFIX "reset",
        CHECKER_KERNEL_PREFIX "enable",
    };
    CUresult result = host.cuModuleLoadData(&checker->module, checker_image);

    for (int i = 0; result == CUDA_SUCCESS && i < KERNEL_COUNT; i++)
        result = host.cuModuleGetFunction(&checker->kernels[i], checker->module, names[i]);
    return host_check(result, "load the checker's kernels, which need sm_75 and the driver's JIT");
}

static int map_log(phaseshim_checker *checker)
{
    size_t size = sizeof(struct phase_log);
    void *log = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (log == MAP_FAILED)
        return api_fail("cannot map the checker's log: %s", strerror(errno));
    checker->machine.log = log;
    /* A fork must not turn pages that the GPU writes into copies. */
    madvise(log, size, MADV_DONTFORK);
    CUresult result = host.cuMemHostRegister_v2(log, size, CU_MEMHOSTREGISTER_DEVICEMAP);

    if (result == CUDA_SUCCESS)
        result = host.cuMemHostGetDevicePointer_v2(&checker->log, log, 0);
    return host_check(result, "map the checker's log for the GPU");
}

/* Complete on return, since the first update may come on any stream. */
static int create_state(phaseshim_checker *checker)
{
    struct phase_state state = {.word = (uint32_t)checker->initial_phase, .muted = true};
    CUstream stream = NULL;
    CUresult result = host.cuMemAlloc_v2(&checker->state, sizeof state);

    if (result == CUDA_SUCCESS)
        result = host.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING);
    if (result == CUDA_SUCCESS)
        result = host.cuMemcpyHtoDAsync_v2(checker->state, &state, sizeof state, stream);
    if (result == CUDA_SUCCESS)
        result = host.cuStreamSynchronize(stream);
    if (stream)
        host.cuStreamDestroy_v2(stream);
    return host_check(result, "allocate the checker's state");
}

/* Freeing waits for queued kernels. In a context that has died or is gone there is none. */
static void free_on_device(phaseshim_checker *checker)
{
    unsigned long long id = 0;

    if (!checker->context || host.cuCtxGetId(checker->context, &id) != CUDA_SUCCESS ||
        id != checker->context_id || host.cuCtxPushCurrent_v2(checker->context) != CUDA_SUCCESS)
        return;
    CUstreamCaptureMode mode = swap_capture_mode(CU_STREAM_CAPTURE_MODE_RELAXED);

    if (checker->state)
        host.cuMemFree_v2(checker->state);
    if (checker->module)
        host.cuModuleUnload(checker->module);
    if (checker->machine.log)
        host.cuMemHostUnregister(checker->machine.log);
    swap_capture_mode(mode);
    leave_context();
}

static void free_on_host(phaseshim_checker *checker)
{
    if (checker->machine.log)
        munmap(checker->machine.log, sizeof *checker->machine.log);
    names_free(&checker->callers);
    names_free(&checker->phases);
    free(checker);
}

static void free_retired(void)
{
    for (phaseshim_checker *old, *next = atomic_exchange(&retired, NULL); (old = next);) {
        next = old->next_retired;
        free_on_device(old);
        host.link.remove(&old->machine);
        free_on_host(old);
    }
}

static int set_up(phaseshim_checker *checker, int device)
{
    CUstreamCaptureMode mode = swap_capture_mode(CU_STREAM_CAPTURE_MODE_RELAXED);
    bool entered = !choose_context(checker, device) && !enter_context(checker);
    bool ready = entered && !load_kernels(checker) && !map_log(checker) && !create_state(checker);

    if (ready)
        host.link.add(&checker->machine);
    if (entered)
        leave_context();
    swap_capture_mode(mode);
    return ready ? 0 : -1;
}

PUBLIC int phaseshim_checker_create(const char *name, int device, int32_t initial_phase,
                                    unsigned flags, phaseshim_checker **checker)
{
    if (!checker)
        return api_fail("there is no place for the new checker: the pointer is NULL");
    *checker = NULL;
    if (flags & ~(PHASESHIM_RECORD_AND_CONTINUE | PHASESHIM_LOG_UPDATES))
        return api_fail("phaseshim " PHASESHIM_VERSION " does not know the flags %#x", flags);
    if (host_start())
        return -1;
    free_retired();
    name = name ? name : "checker";
    phaseshim_checker *made = malloc(sizeof *made + strlen(name) + 1);

    if (!made)
        return api_fail("out of memory");
    *made = (phaseshim_checker){
        .machine = {.is_checker = true, .site_name = caller_name, .phase_name = phase_name},
        .callers = NO_NAMES,
        .phases = NO_NAMES,
        .initial_phase = initial_phase,
        .flags = flags,
    };
    made->machine.name = memcpy(made + 1, name, strlen(name) + 1);
    if (set_up(made, device)) {
        free_on_device(made);
        free_on_host(made);
        return -1;
    }
    *checker = made;
    return 0;
}

/* A garbage collector calls this at any moment, and freeing may wait for the device or break a
 * capture. So that is left to the next creation, which the program times. */
PUBLIC void phaseshim_checker_destroy(phaseshim_checker *checker)
{
    if (!checker || checker->captured)
        return;
    checker->next_retired = retired;
    while (!atomic_compare_exchange_weak(&retired, &checker->next_retired, checker))
        continue;
}

static int require_checker(const phaseshim_checker *checker)
{
    return checker ? 0 : api_fail("the checker is NULL");
}

/* Fails where any use of the stream would ruin the program's capture, as asking does not. */
static int ask_if_capturing(CUstream stream, bool *capturing)
{
    CUstreamCaptureStatus status;
    CUresult result = host.cuStreamIsCapturing(stream, &status);

    *capturing = result == CUDA_SUCCESS && status != CU_STREAM_CAPTURE_STATUS_NONE;
    if (result != CUDA_ERROR_STREAM_CAPTURE_IMPLICIT)
        return 0;
    return api_fail("cannot use the default stream while a blocking stream is being captured; "
                    "pass that stream, or one made with the non-blocking flag");
}

static int launch(phaseshim_checker *checker, enum checker_kernel kernel,
                  struct checker_update update, CUstream stream)
{
    bool capturing;

    if (enter_context(checker))
        return -1;
    if (ask_if_capturing(stream, &capturing)) {
        leave_context();
        return -1;
    }
    checker->captured |= capturing;
    update.state = checker->state;
    update.log = checker->log;
    update.context = (uintptr_t)checker->context;
    update.machine = kernel == KERNEL_UPDATE ? checker->machine.id : 0;
    update.traps = !(checker->flags & PHASESHIM_RECORD_AND_CONTINUE);
    update.moment = capturing ? (struct moment){.in_graph = true} : host.link.now();
    CUresult result = host.cuLaunchKernel(checker->kernels[kernel], 1, 1, 1, 1, 1, 1, 0, stream,
                                          (void *[]){&update}, NULL);

    if (result == CUDA_SUCCESS && kernel == KERNEL_UPDATE && !capturing)
        host.link.follow_update(&checker->machine, stream);
    leave_context();
    return host_check(result, result == CUDA_ERROR_INVALID_HANDLE
                                  ? "launch on this stream, which may be another device's"
                                  : "launch the checker's kernel");
}

PUBLIC int phaseshim_checker_update(phaseshim_checker *checker, int32_t expect_phase,
                                    int32_t next_phase, const char *caller, phaseshim_stream stream)
{
    if (require_checker(checker))
        return -1;
    caller = caller ? caller : "";
    uint32_t tag = names_number(&checker->callers, caller);

    if (!tag)
        return api_fail("out of memory");
    if (checker->flags & PHASESHIM_LOG_UPDATES)
        shim_say("phase checker \"%.80s\": caller=\"%.180s\" tag=%u expected=%s next=%s",
                 checker->machine.name, caller, tag,
                 phase_text(&checker->machine, expect_phase).text,
                 phase_text(&checker->machine, next_phase).text);
    return launch(checker, KERNEL_UPDATE,
                  (struct checker_update){.expected = expect_phase, .next = next_phase, .tag = tag},
                  stream);
}

static int restore(phaseshim_checker *checker, enum checker_kernel kernel, CUstream stream)
{
    if (require_checker(checker))
        return -1;
    return launch(checker, kernel, (struct checker_update){.next = checker->initial_phase}, stream);
}

PUBLIC int phaseshim_checker_enable_assert(phaseshim_checker *checker, phaseshim_stream stream)
{
    if (restore(checker, KERNEL_ENABLE, stream))
        return -1;
    host.link.note_armed(&checker->machine);
    return 0;
}

PUBLIC int phaseshim_checker_reset(phaseshim_checker *checker, phaseshim_stream stream)
{
    return restore(checker, KERNEL_RESET, stream);
}

static int download_state(phaseshim_checker *checker, CUstream stream, struct phase_state *state)
{
    bool capturing;

    if (ask_if_capturing(stream, &capturing))
        return -1;
    if (capturing)
        return api_fail("cannot read the checker on a stream that is being captured");
    CUstreamCaptureMode mode = swap_capture_mode(CU_STREAM_CAPTURE_MODE_RELAXED);
    CUresult result = host.cuMemcpyDtoHAsync_v2(state, checker->state, sizeof *state, stream);

    if (result == CUDA_SUCCESS)
        result = host.cuStreamSynchronize(stream);
    swap_capture_mode(mode);
    return host_check(result, "read the checker");
}

PUBLIC int phaseshim_checker_read(phaseshim_checker *checker, phaseshim_stream stream,
                                  int32_t *phase, int *assert_enabled, uint64_t *violations)
{
    struct phase_state state = {0};

    if (require_checker(checker) || enter_context(checker))
        return -1;
    int status = download_state(checker, stream, &state);

    leave_context();
    /* So that each violation that is counted here has had its line. */
    host.link.poll(NULL);
    if (status)
        return status;
    if (phase)
        *phase = (int32_t)state.word;
    if (assert_enabled)
        *assert_enabled = !state.muted;
    if (violations)
        *violations = state.violations;
    return 0;
}

PUBLIC int phaseshim_checker_name_phase(phaseshim_checker *checker, int32_t phase, const char *name)
{
    if (require_checker(checker))
        return -1;
    if (!name)
        return api_fail("the name of phase %d is NULL", phase);
    return names_set(&checker->phases, phase, name) ? 0 : api_fail("out of memory");
}

PUBLIC const char *phaseshim_checker_caller(phaseshim_checker *checker, uint32_t tag)
{
    return checker ? caller_name(&checker->machine, tag) : NULL;
}
