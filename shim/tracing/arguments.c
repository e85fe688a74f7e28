#include "shim/tracing/arguments.h"

#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum { PAGE = 4096, MAX_PARAMS = 128, MAX_PARAM_BYTES = PAGE, MAX_PACKED_BYTES = 32764 };

/* A packed buffer is kept as the first and only value. */
struct arguments {
    uint32_t count;
    void *values[MAX_PARAMS];
    size_t sizes[MAX_PARAMS];
    bool packed;
    void *extra[5];
};

/* Copies up to a page's worth, as far as it is readable, and returns how much. */
static size_t read_safely(void *target, const void *source, size_t size)
{
    size_t on_first_page = PAGE - (uintptr_t)source % PAGE;
    size_t first = size < on_first_page ? size : on_first_page;
    struct iovec pieces[] = {{(void *)source, first},
                             {(void *)((uintptr_t)source + first), size - first}};
    ssize_t copied = process_vm_readv(getpid(), &(struct iovec){target, size}, 1, pieces, 2, 0);

    return copied > 0 ? (size_t)copied : 0;
}

static void keep_list(struct arguments *kept, void **params)
{
    void *sources[MAX_PARAMS];
    size_t count = read_safely(sources, params, sizeof sources) / sizeof *sources;

    for (; kept->count < count; kept->count++) {
        void *value = malloc(MAX_PARAM_BYTES);
        size_t size = value ? read_safely(value, sources[kept->count], MAX_PARAM_BYTES) : 0;

        if (!size) {
            free(value);
            return;
        }
        kept->values[kept->count] = value;
        kept->sizes[kept->count] = size;
    }
}

static void keep_packed(struct arguments *kept, void **extra)
{
    const void *buffer = NULL;
    const size_t *size = NULL;

    for (; extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER || extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE;
         extra += 2) {
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else
            size = extra[1];
    }
    kept->values[0] = buffer && size && *size <= MAX_PACKED_BYTES ? malloc(*size) : NULL;
    if (!kept->values[0])
        return;
    memcpy(kept->values[0], buffer, *size);
    kept->sizes[0] = *size;
    kept->count = 1;
    kept->packed = true;
}

struct arguments *arguments_keep(const CUDA_KERNEL_NODE_PARAMS *launch)
{
    struct arguments *kept = calloc(1, sizeof *kept);

    if (kept && launch->kernelParams)
        keep_list(kept, launch->kernelParams);
    else if (kept && launch->extra)
        keep_packed(kept, launch->extra);
    return kept;
}

void arguments_free(struct arguments *arguments)
{
    for (uint32_t i = 0; arguments && i < arguments->count; i++)
        free(arguments->values[i]);
    free(arguments);
}

uint64_t arguments_size(const struct arguments *arguments)
{
    uint64_t size = sizeof *arguments;

    for (uint32_t i = 0; i < arguments->count; i++)
        size += arguments->sizes[i];
    return size;
}

bool arguments_restore(struct arguments *arguments, const struct kernel *kernel,
                       CUDA_KERNEL_NODE_PARAMS *launch)
{
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, arguments->values[0],
                     CU_LAUNCH_PARAM_BUFFER_SIZE, &arguments->sizes[0], CU_LAUNCH_PARAM_END};

    memcpy(arguments->extra, extra, sizeof extra);
    launch->extra = arguments->packed ? arguments->extra : NULL;
    launch->kernelParams = arguments->packed ? NULL : arguments->values;
    for (uint32_t i = 0; !arguments->packed && i < kernel->param_count; i++)
        if (i >= arguments->count || arguments->sizes[i] < kernel->params[i].size)
            return false;
    return true;
}
