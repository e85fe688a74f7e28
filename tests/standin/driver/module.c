#include "module.h"

#include "context.h"
#include "device.h"
#include "gate.h"
#include "handlers.h"
#include "tap.h"

static struct kernel_options default_options(const struct ptx_kernel *code)
{
    int static_shared = (int)ptx_kernel_signature(code)->static_shared_bytes;

    return (struct kernel_options){.max_dynamic_shared = DEVICE_SHARED_PER_BLOCK - static_shared,
                                   .shared_carveout = CU_SHAREDMEM_CARVEOUT_DEFAULT};
}

static CUmodule module_create(CUcontext context, struct image *image)
{
    CUmodule module = object_create(OBJECT_MODULE, sizeof(*module));

    module->context = context;
    module->image = image;
    ARRAY_PUSH(context->modules, module);
    tap_module_loaded(module);
    return module;
}

void module_destroy(CUmodule module)
{
    for (size_t i = 0; i < module->functions.count; i++) {
        CUfunction function = module->functions.items[i];

        if (function->kernel)
            ARRAY_ERASE(function->kernel->functions, function);
        free(function->kept_launch);
        object_destroy(&function->object);
    }
    free(module->functions.items);
    ARRAY_ERASE(module->context->modules, module);
    if (module->library)
        ARRAY_ERASE(module->library->modules, module);
    else
        image_close(module->image);
    object_destroy(&module->object);
}

static CUkernel library_kernel(CUlibrary library, struct ptx_kernel *code)
{
    for (size_t i = 0; i < library->kernels.count; i++)
        if (library->kernels.items[i]->code == code)
            return library->kernels.items[i];

    CUkernel kernel = object_create(OBJECT_KERNEL, sizeof(*kernel));
    kernel->library = library;
    kernel->code = code;
    for (size_t i = 0; i < MAX_DEVICES; i++)
        kernel->options[i] = default_options(code);
    ARRAY_PUSH(library->kernels, kernel);
    return kernel;
}

static CUmodule library_module(CUlibrary library, CUcontext context)
{
    for (size_t i = 0; i < library->modules.count; i++)
        if (library->modules.items[i]->context == context)
            return library->modules.items[i];

    CUmodule module = module_create(context, library->image);
    module->library = library;
    ARRAY_PUSH(library->modules, module);
    return module;
}

static CUfunction module_function(CUmodule module, struct ptx_kernel *code)
{
    for (size_t i = 0; i < module->functions.count; i++)
        if (module->functions.items[i]->code == code)
            return module->functions.items[i];

    CUfunction function = object_create(OBJECT_FUNCTION, sizeof(*function));
    function->module = module;
    function->code = code;
    function->counters = counters_for_kernel(ptx_kernel_signature(code)->name);
    function->options = default_options(code);
    if (module->library) {
        function->kernel = library_kernel(module->library, code);
        function->options = function->kernel->options[module->context->device];
        ARRAY_PUSH(function->kernel->functions, function);
    }
    ARRAY_PUSH(module->functions, function);
    return function;
}

CUresult function_resolve(CUfunction *function, CUcontext context)
{
    CUkernel kernel = (CUkernel)*function;

    if (object_is(*function, OBJECT_FUNCTION))
        return CUDA_SUCCESS;
    if (!object_is(kernel, OBJECT_KERNEL))
        return CUDA_ERROR_INVALID_HANDLE;
    TRY(context_resolve(context, &context));
    *function = module_function(library_module(kernel->library, context), kernel->code);
    return CUDA_SUCCESS;
}

static CUresult check_jit_options(unsigned count, const CUjit_option *options, void *const *values)
{
    if (count && (!options || !values))
        return CUDA_ERROR_INVALID_VALUE;
    /* There is nothing to tune and no log, so a log comes back empty. */
    for (unsigned i = 0; i < count; i++)
        if (values[i] &&
            (options[i] == CU_JIT_INFO_LOG_BUFFER || options[i] == CU_JIT_ERROR_LOG_BUFFER))
            *(char *)values[i] = '\0';
    return CUDA_SUCCESS;
}

/* A load waits for the context, which hangs a program whose kernel waits for the host. */
static CUresult begin_module_load(const CUmodule *out)
{
    if (!out)
        return CUDA_ERROR_INVALID_VALUE;
    counters.module_loads++;
    return context_drain(context_current());
}

CUresult on_cuModuleLoadData(CUmodule *out, const void *code)
{
    struct image *image;

    TRY(begin_module_load(out));
    TRY(image_open(code, false, context_current(), &image));
    *out = module_create(context_current(), image);
    return CUDA_SUCCESS;
}

CUresult on_cuModuleLoad(CUmodule *out, const char *path)
{
    struct image *image;

    TRY(begin_module_load(out));
    TRY(image_open_file(path, context_current(), &image));
    *out = module_create(context_current(), image);
    return CUDA_SUCCESS;
}

CUresult on_cuModuleLoadDataEx(CUmodule *out, const void *code, unsigned option_count,
                               CUjit_option *options, void **values)
{
    TRY(check_jit_options(option_count, options, values));
    return on_cuModuleLoadData(out, code);
}

CUresult on_cuModuleLoadFatBinary(CUmodule *out, const void *code)
{
    return on_cuModuleLoadData(out, code);
}

static CUresult check_module(CUmodule module)
{
    return object_is(module, OBJECT_MODULE) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult on_cuModuleUnload(CUmodule module)
{
    TRY(check_module(module));
    if (module->library)
        return CUDA_ERROR_NOT_PERMITTED;
    TRY(context_synchronise(module->context));
    /* Another thread may have unloaded it during the wait. */
    TRY(check_module(module));
    module_destroy(module);
    return CUDA_SUCCESS;
}

CUresult on_cuModuleGetFunction(CUfunction *out, CUmodule module, const char *name)
{
    struct ptx_kernel *code;

    TRY(check_module(module));
    if (!out)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(image_kernel(module->image, name, &code));
    *out = module_function(module, code);
    return CUDA_SUCCESS;
}

static CUresult count_kernels(struct image *image, unsigned *count)
{
    if (!count)
        return CUDA_ERROR_INVALID_VALUE;
    for (*count = 0; image_kernel_name(image, *count);)
        ++*count;
    return CUDA_SUCCESS;
}

CUresult on_cuModuleGetFunctionCount(unsigned *count, CUmodule module)
{
    TRY(check_module(module));
    return count_kernels(module->image, count);
}

CUresult on_cuModuleEnumerateFunctions(CUfunction *out, unsigned room, CUmodule module)
{
    unsigned count;

    TRY(on_cuModuleGetFunctionCount(&count, module));
    if (!out)
        return CUDA_ERROR_INVALID_VALUE;
    for (unsigned i = 0; i < smaller(count, room); i++)
        TRY(on_cuModuleGetFunction(&out[i], module, image_kernel_name(module->image, i)));
    shuffle(out, sizeof(CUfunction), smaller(count, room));
    return CUDA_SUCCESS;
}

CUresult on_cuModuleGetGlobal_v2(CUdeviceptr *base, size_t *size, CUmodule module, const char *name)
{
    TRY(check_module(module));
    return image_variable(module->image, name, base, size);
}

CUresult on_cuModuleGetLoadingMode(CUmoduleLoadingMode *mode)
{
    if (!mode)
        return CUDA_ERROR_INVALID_VALUE;
    *mode = CU_MODULE_LAZY_LOADING;
    return CUDA_SUCCESS;
}

static CUlibrary library_create(struct image *image)
{
    CUlibrary library = object_create(OBJECT_LIBRARY, sizeof(*library));

    library->image = image;
    return library;
}

CUresult on_cuLibraryLoadData(CUlibrary *out, const void *code, CUjit_option *jit_options,
                              void **jit_values, unsigned jit_count, CUlibraryOption *options,
                              void **values, unsigned count)
{
    struct image *image;
    bool preserved = false;

    TRY(check_jit_options(jit_count, jit_options, jit_values));
    if (!out || (count && (!options || !values)))
        return CUDA_ERROR_INVALID_VALUE;
    for (unsigned i = 0; i < count; i++) {
        if (options[i] != CU_LIBRARY_BINARY_IS_PRESERVED)
            unimplemented("a table of host functions and data");
        preserved = true;
    }
    TRY(image_open(code, preserved, NULL, &image));
    *out = library_create(image);
    return CUDA_SUCCESS;
}

CUresult on_cuLibraryLoadFromFile(CUlibrary *out, const char *path, CUjit_option *jit_options,
                                  void **jit_values, unsigned jit_count, CUlibraryOption *options,
                                  void **values, unsigned count)
{
    struct image *image;

    TRY(check_jit_options(jit_count, jit_options, jit_values));
    if (!out || (count && (!options || !values)))
        return CUDA_ERROR_INVALID_VALUE;
    if (count)
        unimplemented("a library option");
    TRY(image_open_file(path, NULL, &image));
    *out = library_create(image);
    return CUDA_SUCCESS;
}

static CUresult check_library(CUlibrary library)
{
    return object_is(library, OBJECT_LIBRARY) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult on_cuLibraryUnload(CUlibrary library)
{
    TRY(check_library(library));
    for (size_t i = 0; i < library->modules.count; i++) {
        TRY(context_synchronise(library->modules.items[i]->context));
        /* Another thread may have unloaded it during the wait. */
        TRY(check_library(library));
    }
    for (size_t i = library->modules.count; i-- > 0;)
        module_destroy(library->modules.items[i]);
    for (size_t i = 0; i < library->kernels.count; i++) {
        free(library->kernels.items[i]->functions.items);
        object_destroy(&library->kernels.items[i]->object);
    }
    free(library->modules.items);
    free(library->kernels.items);
    image_close(library->image);
    object_destroy(&library->object);
    return CUDA_SUCCESS;
}

CUresult on_cuLibraryGetKernel(CUkernel *out, CUlibrary library, const char *name)
{
    struct ptx_kernel *code;

    TRY(check_library(library));
    if (!out)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(image_kernel(library->image, name, &code));
    *out = library_kernel(library, code);
    return CUDA_SUCCESS;
}

CUresult on_cuLibraryGetModule(CUmodule *out, CUlibrary library)
{
    TRY(check_library(library));
    if (!out)
        return CUDA_ERROR_INVALID_VALUE;
    *out = library_module(library, context_current());
    return CUDA_SUCCESS;
}

CUresult on_cuLibraryGetGlobal(CUdeviceptr *base, size_t *size, CUlibrary library, const char *name)
{
    TRY(check_library(library));
    return image_variable(library->image, name, base, size);
}

CUresult on_cuLibraryGetManaged(CUdeviceptr *base, size_t *size, CUlibrary library,
                                const char *name)
{
    CUdeviceptr found;

    TRY(on_cuLibraryGetGlobal(&found, NULL, library, name));
    if (region_find(found)->kind != REGION_MANAGED)
        return CUDA_ERROR_NOT_FOUND;
    return on_cuLibraryGetGlobal(base, size, library, name);
}

CUresult on_cuLibraryGetKernelCount(unsigned *count, CUlibrary library)
{
    TRY(check_library(library));
    return count_kernels(library->image, count);
}

CUresult on_cuLibraryEnumerateKernels(CUkernel *out, unsigned room, CUlibrary library)
{
    unsigned count;

    TRY(on_cuLibraryGetKernelCount(&count, library));
    if (!out)
        return CUDA_ERROR_INVALID_VALUE;
    for (unsigned i = 0; i < smaller(count, room); i++)
        TRY(on_cuLibraryGetKernel(&out[i], library, image_kernel_name(library->image, i)));
    shuffle(out, sizeof(CUkernel), smaller(count, room));
    return CUDA_SUCCESS;
}
