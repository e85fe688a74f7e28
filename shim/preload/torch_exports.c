/* shim/preload/torch_exports.c: stands in front of three PyTorch functions, to learn the bounds,
 * dtype and shape of tensors. A mangled name spells its parameter types, so in a PyTorch whose
 * signature differs the hook is simply never called. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "shim/message.h"
#include "shim/preload/preload.h"

#define REPORT_MEMORY "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"
#define EMPTY                                                                                      \
    "_ZN2at6detail13empty_genericEN3c108ArrayRefIlEEPNS1_9AllocatorENS1_14DispatchKeySetENS1_"     \
    "10ScalarTypeESt8optionalINS1_12MemoryFormatEE"
#define EMPTY_STRIDED                                                                              \
    "_ZN2at6detail21empty_strided_genericEN3c108ArrayRefIlEES3_PNS1_9AllocatorENS1_"               \
    "14DispatchKeySetENS1_10ScalarTypeE"

enum { DEVICE_TYPE_CUDA = 1, MEMORY_FORMAT_CONTIGUOUS = 0 };

struct int_array_ref {
    const int64_t *data;
    uint64_t length;
};

struct optional_memory_format {
    int8_t value;
    bool present;
};

/* A tensor is returned through a hidden first parameter. */
EXPORTED void report_memory(void *block, int64_t size, size_t allocated, size_t reserved,
                            uint16_t device) __asm__(REPORT_MEMORY);
EXPORTED void *empty(void *result, struct int_array_ref sizes, void *allocator, uint64_t keys,
                     int8_t scalar_type, struct optional_memory_format format) __asm__(EMPTY);
EXPORTED void *empty_strided(void *result, struct int_array_ref sizes, struct int_array_ref strides,
                             void *allocator, uint64_t keys,
                             int8_t scalar_type) __asm__(EMPTY_STRIDED);

static _Thread_local void *newest_block __attribute__((tls_model("initial-exec")));

static void *find_in(const char *library_name, const char *name, void *hook)
{
    void *library = dlopen(library_name, RTLD_LAZY | RTLD_NOLOAD);
    void *address = library ? real_dlsym(library, name) : NULL;

    return address == hook ? NULL : address;
}

/* Python opens PyTorch with RTLD_LOCAL, which RTLD_NEXT does not see; the caller's library does. */
static void *find_original(_Atomic(void *) *cache, const char *name, const char *home, void *hook,
                           const void *caller)
{
    void *original = *cache;
    Dl_info calling;

    if (original)
        return original;
    struct programs_errors errors = lookups_begin();

    original = real_dlsym(RTLD_NEXT, name);
    if (!original && dladdr(caller, &calling))
        original = find_in(calling.dli_fname, name, hook);
    if (!original)
        original = find_in(home, name, hook);
    if (!original) {
        /* Without the preload, the loader would have stopped on this same missing symbol. */
        shim_say("no loaded library defines %s", name);
        abort();
    }
    lookups_end(errors);
    *cache = original;
    return original;
}

#define ORIGINAL(hook, name, home)                                                                 \
    ((__typeof__(hook) *)find_original(&original, name, home, (void *)(hook),                      \
                                       __builtin_return_address(0)))

void report_memory(void *block, int64_t size, size_t allocated, size_t reserved, uint16_t device)
{
    static _Atomic(void *) original;
    int saved_errno;
    const struct core *core =
        (device & 0xff) == DEVICE_TYPE_CUDA ? core_enter(false, &saved_errno) : NULL;

    if (core) {
        core->on_torch_block((uintptr_t)block, size);
        core_leave(saved_errno);
        if (size > 0)
            newest_block = block;
    }
    ORIGINAL(report_memory, REPORT_MEMORY, "libc10.so")(block, size, allocated, reserved, device);
}

static void describe_newest_block(struct int_array_ref sizes, const int64_t *strides,
                                  int8_t scalar_type)
{
    int saved_errno;
    const struct core *core = newest_block ? core_enter(false, &saved_errno) : NULL;

    if (!core)
        return;
    core->on_torch_tensor(&(struct torch_tensor){(uintptr_t)newest_block, sizes.data, strides,
                                                 sizes.length, scalar_type});
    core_leave(saved_errno);
}

void *empty(void *result, struct int_array_ref sizes, void *allocator, uint64_t keys,
            int8_t scalar_type, struct optional_memory_format format)
{
    static _Atomic(void *) original;
    int64_t elements = 1;

    newest_block = NULL;
    ORIGINAL(empty, EMPTY, "libtorch_cpu.so")(result, sizes, allocator, keys, scalar_type, format);
    if (format.present && format.value != MEMORY_FORMAT_CONTIGUOUS) {
        for (uint64_t axis = 0; axis < sizes.length; axis++)
            elements *= sizes.data[axis];
        sizes = (struct int_array_ref){&elements, 1};
    }
    describe_newest_block(sizes, NULL, scalar_type);
    return result;
}

void *empty_strided(void *result, struct int_array_ref sizes, struct int_array_ref strides,
                    void *allocator, uint64_t keys, int8_t scalar_type)
{
    static _Atomic(void *) original;

    newest_block = NULL;
    ORIGINAL(empty_strided, EMPTY_STRIDED, "libtorch_cpu.so")
    (result, sizes, strides, allocator, keys, scalar_type);
    describe_newest_block(sizes, strides.data, scalar_type);
    return result;
}
