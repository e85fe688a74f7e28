/* shim/handlers/modules.c: modules and libraries, whose kernels and variables go with them. */
#include "shim/driver.h"
#include "shim/handlers/handlers.h"
#include "shim/images.h"
#include "shim/lifetimes.h"
#include "shim/needs.h"
#include "shim/recorder.h"

/* Stands for the library of a module that came some other way, as from cuFuncGetModule. */
static const char some_library;

static CUresult note_module(const CUmodule *handle, CUlibrary library, CUresult result)
{
    if (result == CUDA_SUCCESS)
        needs_note_code(*handle, library ? (void *)library : *handle);
    return result;
}

static CUresult note_load(const CUmodule *module, struct load load, CUresult result)
{
    if (result == CUDA_SUCCESS)
        images_note_module(*module, load);
    return note_module(module, NULL, result);
}

CUresult on_cuModuleLoad(const struct call *call, CUmodule *module, const char *path)
{
    return note_load(module, (struct load){.path = path}, REAL(call, cuModuleLoad)(module, path));
}

CUresult on_cuModuleLoadData(const struct call *call, CUmodule *module, const void *image)
{
    return note_load(module, (struct load){.address = image},
                     REAL(call, cuModuleLoadData)(module, image));
}

CUresult on_cuModuleLoadDataEx(const struct call *call, CUmodule *module, const void *image,
                               unsigned count, CUjit_option *options, void **values)
{
    return note_load(module, (struct load){.address = image},
                     REAL(call, cuModuleLoadDataEx)(module, image, count, options, values));
}

CUresult on_cuModuleLoadFatBinary(const struct call *call, CUmodule *module, const void *image)
{
    return note_load(module, (struct load){.address = image},
                     REAL(call, cuModuleLoadFatBinary)(module, image));
}

CUresult on_cuLibraryLoadData(const struct call *call, CUlibrary *library, const void *image,
                              CUjit_option *jit_options, void **jit_values, unsigned jit_count,
                              CUlibraryOption *options, void **values, unsigned count)
{
    CUresult result = REAL(call, cuLibraryLoadData)(library, image, jit_options, jit_values,
                                                    jit_count, options, values, count);
    struct load load = {.address = image};

    if (result != CUDA_SUCCESS)
        return result;
    for (unsigned i = 0; options && values && i < count; i++)
        if (options[i] == CU_LIBRARY_BINARY_IS_PRESERVED)
            load.preserved = values[i] != NULL;
    images_note_library(*library, load);
    needs_note_code(*library, *library);
    return result;
}

CUresult on_cuLibraryLoadFromFile(const struct call *call, CUlibrary *library, const char *path,
                                  CUjit_option *jit_options, void **jit_values, unsigned jit_count,
                                  CUlibraryOption *options, void **values, unsigned count)
{
    CUresult result = REAL(call, cuLibraryLoadFromFile)(library, path, jit_options, jit_values,
                                                        jit_count, options, values, count);

    if (result != CUDA_SUCCESS)
        return result;
    images_note_library(*library, (struct load){.path = path});
    needs_note_code(*library, *library);
    return result;
}

CUresult on_cuLibraryGetModule(const struct call *call, CUmodule *module, CUlibrary library)
{
    CUresult result = REAL(call, cuLibraryGetModule)(module, library);

    if (result == CUDA_SUCCESS)
        images_note_in_context(*module, library);
    return note_module(module, library, result);
}

static void note_kernel(CUkernel kernel, CUlibrary library)
{
    kernel_table_note_library_kernel(kernel);
    images_note_kernel(kernel, library);
    needs_note_code(kernel, library);
}

CUresult on_cuLibraryGetKernel(const struct call *call, CUkernel *kernel, CUlibrary library,
                               const char *name)
{
    CUresult result = REAL(call, cuLibraryGetKernel)(kernel, library, name);

    if (result == CUDA_SUCCESS)
        note_kernel(*kernel, library);
    return result;
}

CUresult on_cuKernelGetFunction(const struct call *call, CUfunction *function, CUkernel kernel)
{
    CUresult result = REAL(call, cuKernelGetFunction)(function, kernel);

    if (result == CUDA_SUCCESS)
        images_note_in_context(*function, kernel);
    return result;
}

CUresult on_cuLibraryEnumerateKernels(const struct call *call, CUkernel *kernels, unsigned count,
                                      CUlibrary library)
{
    CUresult result = REAL(call, cuLibraryEnumerateKernels)(kernels, count, library);
    unsigned existing = 0;

    if (result != CUDA_SUCCESS || !kernels || !recorder_is_running())
        return result;
    /* If this fails, the handles' kind is found out by trial when they are launched. */
    driver.cuLibraryGetKernelCount(&existing, library);
    for (unsigned i = 0; i < count && i < existing; i++)
        note_kernel(kernels[i], library);
    return result;
}

/* A variable is known from the time that the program asks for its address. */
static void add_variable(struct range range, const void *source, bool managed)
{
    struct memory memory;
    struct place place;

    recorder_lock();
    bool known = memory_find(range.base, &memory) && memory.source == source;
    recorder_unlock();
    if (known || !range.size || !lifetime_find_place(range.base, &place))
        return;
    memory = managed ? lifetime_managed(range, place, CU_MEM_ATTACH_GLOBAL)
                     : memory_of_kind(range, MEMORY_GLOBAL, place);
    memory.source = source;
    memory.source_unknown = source == &some_library;
    lifetime_begin_as(&memory);
}

/* The program may leave out the size. Without the address, it has no use for the variable yet. */
#define GET_VARIABLE(name, type, source, managed)                                                  \
    CUresult on_##name(const struct call *call, CUdeviceptr *address, size_t *size, type handle,   \
                       const char *symbol)                                                         \
    {                                                                                              \
        size_t own_size = 0;                                                                       \
        size_t *size_out = size || !address ? size : &own_size;                                    \
        CUresult result = REAL(call, name)(address, size_out, handle, symbol);                     \
                                                                                                   \
        if (result == CUDA_SUCCESS && address)                                                     \
            add_variable((struct range){*address, *size_out}, source, managed);                    \
        return result;                                                                             \
    }

static const void *source_of(CUmodule handle)
{
    const void *source = needs_source_of(handle);

    return source ? source : &some_library;
}

GET_VARIABLE(cuModuleGetGlobal_v2, CUmodule, source_of(handle), false)
GET_VARIABLE(cuLibraryGetGlobal, CUlibrary, handle, false)
GET_VARIABLE(cuLibraryGetManaged, CUlibrary, handle, true)

static bool may_go_with(const struct memory *memory, const void *source)
{
    return source && (memory->source == source || memory->source == &some_library);
}

/* Gives the number that graphs need it by, or 0. */
static uint32_t begin_unload(const void *source)
{
    struct memory_filter filter = {may_go_with, source};

    kernel_table_forget_handles();
    images_forget(source);
    for (struct memory memory = {0}; lifetime_next(filter, &memory);)
        lifetime_begin_release(memory.range, NULL);
    return needs_begin_destroy(source);
}

static CUresult end_unload(const void *source, CUresult result)
{
    struct memory_filter filter = {may_go_with, source};

    for (struct memory memory = {0}; lifetime_next(filter, &memory);)
        lifetime_end_release(memory.range, result);
    if (result == CUDA_SUCCESS)
        needs_forget_code(source);
    return result;
}

CUresult on_cuModuleUnload(const struct call *call, CUmodule module)
{
    uint32_t need = begin_unload(module);
    CUresult result = REAL(call, cuModuleUnload)(module);

    needs_end_destroy(need, RELEASE_MODULE, result);
    return end_unload(module, result);
}

CUresult on_cuLibraryUnload(const struct call *call, CUlibrary library)
{
    uint32_t need = begin_unload(library);
    CUresult result = REAL(call, cuLibraryUnload)(library);

    needs_end_destroy(need, RELEASE_LIBRARY, result);
    return end_unload(library, result);
}
