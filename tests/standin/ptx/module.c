/* A module. PyTorch registers hundreds, so one in a fatbin is unpacked only when it is used. */
#include "globals.h"
#include "image.h"
#include "kernel.h"

#include <stdlib.h>
#include <string.h>

struct ptx_module {
    struct ptx_device device;
    struct image_payload payload;

    pthread_mutex_t lock; /* guards all below */
    struct arena arena;
    bool is_read;
    enum ptx_status read_status;
    char *text;
    struct module_index index;
    struct ptx_kernel *kernels;
};

static enum ptx_status read_module(struct ptx_module *module)
{
    const struct module_index *index = &module->index;
    enum ptx_status status = image_read_ptx(&module->payload, &module->text);

    if (status != PTX_OK)
        return status;
    if (!index_build(module->text, &module->arena, &module->index))
        return PTX_INVALID_PTX;
    if (module->payload.has_machine_code)
        return PTX_OK;
    if (index->isa > module->device.max_isa)
        return PTX_UNSUPPORTED_VERSION;
    if (index->sm > module->device.sm ||
        (index->for_one_architecture && index->sm != module->device.sm))
        return PTX_INVALID_PTX;
    return PTX_OK;
}

static enum ptx_status ensure_read(struct ptx_module *module)
{
    if (!module->is_read)
        module->read_status = read_module(module);
    module->is_read = true;
    return module->read_status;
}

enum ptx_status ptx_module_open(const void *image, bool preserved, const struct ptx_device *device,
                                struct ptx_module **out)
{
    struct image_payload payload;
    enum ptx_status status = image_select(image, device, &payload);

    if (status != PTX_OK)
        return status;

    struct ptx_module *module = ptx_allocate(sizeof *module);
    module->device = *device;
    module->payload = payload;
    pthread_mutex_init(&module->lock, NULL);
    /* Only their contents say whether these can run. */
    if (payload.is_bare_ptx || payload.is_cubin)
        status = ensure_read(module);
    else if (!preserved)
        module->payload.bytes = arena_copy(&module->arena, payload.bytes, payload.size);

    if (status == PTX_OK)
        *out = module;
    else
        ptx_module_close(module);
    return status;
}

void ptx_module_close(struct ptx_module *module)
{
    if (!module)
        return;
    for (struct ptx_kernel *kernel = module->kernels; kernel; kernel = kernel->next)
        kernel_release(kernel);
    pthread_mutex_destroy(&module->lock);
    arena_free(&module->arena);
    free(module->text);
    free(module);
}

static enum ptx_status find_symbol(struct ptx_module *module, const char *name,
                                   enum symbol_kind kind, struct symbol **out)
{
    enum ptx_status status = ensure_read(module);

    if (status != PTX_OK)
        return status;
    *out = index_find(&module->index, name_of(name));
    return *out && (*out)->kind == kind ? PTX_OK : PTX_NOT_FOUND;
}

static enum ptx_status bind_variables(struct ptx_module *module, struct ptx_kernel *kernel)
{
    const struct translation *translation = &kernel->translation;

    kernel->variable_addresses =
        arena_allocate(&module->arena, translation->variable_count * sizeof(uint64_t));
    for (size_t i = 0; i < translation->variable_count; i++) {
        struct symbol *variable = translation->variables[i];
        enum ptx_status status = globals_materialise(&module->index, &module->device, variable);

        if (status != PTX_OK)
            return status;
        kernel->variable_addresses[i] = variable->storage.base;
    }
    return PTX_OK;
}

static enum ptx_status create_kernel(struct ptx_module *module, struct symbol *symbol)
{
    struct ptx_kernel *kernel = arena_allocate(&module->arena, sizeof *kernel);

    if (!translate_kernel(&module->index, symbol, module->device.sm, &module->arena,
                          &kernel->translation))
        return PTX_INVALID_PTX;
    pthread_mutex_init(&kernel->lock, NULL);
    kernel->device = &module->device;
    kernel->next = module->kernels;
    module->kernels = kernel;

    enum ptx_status status = bind_variables(module, kernel);
    if (status == PTX_OK)
        symbol->kernel = kernel;
    return status;
}

enum ptx_status ptx_module_kernel(struct ptx_module *module, const char *name,
                                  struct ptx_kernel **out)
{
    struct symbol *symbol;

    pthread_mutex_lock(&module->lock);
    enum ptx_status status = find_symbol(module, name, SYMBOL_KERNEL, &symbol);
    if (status == PTX_OK && !symbol->kernel)
        status = create_kernel(module, symbol);
    if (status == PTX_OK)
        *out = symbol->kernel;
    pthread_mutex_unlock(&module->lock);
    return status;
}

const char *ptx_module_kernel_name(struct ptx_module *module, size_t index)
{
    char *terminated = NULL;

    pthread_mutex_lock(&module->lock);
    if (ensure_read(module) == PTX_OK && index < module->index.kernel_count) {
        struct name name = module->index.kernel_names[index];

        terminated = arena_allocate(&module->arena, name.length + 1);
        memcpy(terminated, name.characters, name.length);
    }
    pthread_mutex_unlock(&module->lock);
    return terminated;
}

enum ptx_status ptx_module_global(struct ptx_module *module, const char *name, struct ptx_span *out)
{
    struct symbol *symbol;

    pthread_mutex_lock(&module->lock);
    enum ptx_status status = find_symbol(module, name, SYMBOL_VARIABLE, &symbol);
    if (status == PTX_OK)
        status = globals_materialise(&module->index, &module->device, symbol);
    if (status == PTX_OK)
        *out = symbol->storage;
    pthread_mutex_unlock(&module->lock);
    return status;
}
