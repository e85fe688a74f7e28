#include "image.h"

#include "conditional.h"
#include "context.h"
#include "device.h"
#include "gate.h"
#include "region.h"
#include "scheduler.h"

#include <stdio.h>
#include <sys/stat.h>

struct image {
    struct ptx_module *module;
    CUcontext context;
};

/* Set while this thread runs a kernel. */
static _Thread_local struct accessor running;

static CUresult result_of(enum ptx_status status)
{
    switch (status) {
    case PTX_OK:
        return CUDA_SUCCESS;
    case PTX_INVALID_IMAGE:
        return CUDA_ERROR_INVALID_IMAGE;
    case PTX_INVALID_PTX:
        return CUDA_ERROR_INVALID_PTX;
    case PTX_NO_CODE_FOR_GPU:
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    case PTX_UNSUPPORTED_VERSION:
        return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
    case PTX_NOT_FOUND:
        return CUDA_ERROR_NOT_FOUND;
    case PTX_ILLEGAL_ADDRESS:
        return CUDA_ERROR_ILLEGAL_ADDRESS;
    case PTX_MISALIGNED_ADDRESS:
        return CUDA_ERROR_MISALIGNED_ADDRESS;
    case PTX_ASSERT:
        return CUDA_ERROR_ASSERT;
    case PTX_TRAP:
        return CUDA_ERROR_LAUNCH_FAILED;
    }
    return CUDA_ERROR_UNKNOWN;
}

static bool find_span(void *image, uint64_t address, struct ptx_span *out)
{
    (void)image;
    return region_span_for_kernel(running, address, out);
}

static bool allocate_variable(void *image, uint64_t size, bool managed, struct ptx_span *out)
{
    CUcontext context = ((struct image *)image)->context;
    const struct region *region =
        region_allocate((struct region){.kind = managed ? REGION_MANAGED : REGION_VARIABLE,
                                        .size = size ? size : 1,
                                        .context = context,
                                        .device = context ? context->device : 0,
                                        .image = image,
                                        .accessible = true});

    if (!region)
        return false;
    memset(region->host, 0, size);
    *out = (struct ptx_span){.base = region->base, .size = size, .host = region->host};
    return true;
}

static bool set_conditional(void *image, uint64_t handle, uint32_t value)
{
    (void)image;
    pthread_mutex_lock(&api_lock);
    bool found = condition_set(running.context, handle, value);
    pthread_mutex_unlock(&api_lock);
    return found;
}

static void make_way(void *image)
{
    (void)image;
    scheduler_make_way();
}

CUresult image_open(const void *code, bool preserved, CUcontext context, struct image **out)
{
    if (!code)
        return CUDA_ERROR_INVALID_VALUE;

    struct image *image = allocate(sizeof(*image));
    const struct ptx_device device = {.sm = DEVICE_SM,
                                      .max_isa = device_newest_ptx_isa(),
                                      .owner = image,
                                      .find_span = find_span,
                                      .allocate_global = allocate_variable,
                                      .set_conditional = set_conditional,
                                      .waiting = make_way};

    image->context = context;

    CUresult result = result_of(ptx_module_open(code, preserved, &device, &image->module));

    if (result != CUDA_SUCCESS) {
        regions_destroy_owned_by(image);
        free(image);
        return result;
    }
    *out = image;
    return CUDA_SUCCESS;
}

CUresult image_open_file(const char *path, CUcontext context, struct image **out)
{
    CUresult result = CUDA_ERROR_FILE_NOT_FOUND;
    struct stat status;

    if (!path)
        return CUDA_ERROR_INVALID_VALUE;

    FILE *file = fopen(path, "rbe");
    if (!file)
        return result;
    if (fstat(fileno(file), &status) == 0) {
        size_t size = (size_t)status.st_size;
        char *code = allocate(size + 1);

        if (fread(code, 1, size, file) == size)
            result = image_open(code, false, context, out);
        free(code);
    }
    fclose(file);
    return result;
}

void image_close(struct image *image)
{
    ptx_module_close(image->module);
    regions_destroy_owned_by(image);
    free(image);
}

CUresult image_kernel(struct image *image, const char *name, struct ptx_kernel **out)
{
    return name ? result_of(ptx_module_kernel(image->module, name, out)) : CUDA_ERROR_INVALID_VALUE;
}

const char *image_kernel_name(struct image *image, size_t index)
{
    return ptx_module_kernel_name(image->module, index);
}

CUresult image_variable(struct image *image, const char *name, CUdeviceptr *base, size_t *size)
{
    struct ptx_span span;

    if (!name || (!base && !size))
        return CUDA_ERROR_INVALID_VALUE;
    TRY(result_of(ptx_module_global(image->module, name, &span)));
    if (base)
        *base = span.base;
    if (size)
        *size = span.size;
    return CUDA_SUCCESS;
}

CUresult image_run(struct ptx_kernel *kernel, struct accessor accessor,
                   const struct ptx_launch *launch, struct ptx_result *result)
{
    running = accessor;
    enum ptx_status status = ptx_kernel_run(kernel, launch, result);

    if (status != PTX_OK)
        complain("%s", result->message);
    return result_of(status);
}
