#include "shim/kernel_table.h"

#include <libiberty/demangle.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "report/writer.h"
#include "shim/driver.h"
#include "shim/images.h"
#include "shim/kernel_name.h"
#include "shim/range_map.h"
#include "shim/recorder.h"
#include "shim/settings.h"

struct known_handle {
    struct range range;
    bool is_library_kernel;
    const struct kernel *kernel;
};

struct known_symbol {
    char *symbol;
    struct kernel *kernel;
};

static struct range_map handles;
static void *symbols;
static uint32_t last_id;

static CUresult ask_name(CUfunction handle, bool is_library_kernel, const char **name)
{
    return is_library_kernel ? driver.cuKernelGetName(name, (CUkernel)handle)
                             : driver.cuFuncGetName(name, handle);
}

static CUresult ask_param(CUfunction handle, bool is_library_kernel, size_t index, size_t *offset,
                          size_t *size)
{
    return is_library_kernel ? driver.cuKernelGetParamInfo((CUkernel)handle, index, offset, size)
                             : driver.cuFuncGetParamInfo(handle, index, offset, size);
}

/* Frees `kernel` when out of memory. */
static struct kernel *add_param(struct kernel *kernel, uint32_t offset, uint32_t size)
{
    struct kernel *grown =
        realloc(kernel, sizeof *kernel + (kernel->param_count + 1) * sizeof *kernel->params);

    if (!grown) {
        free(kernel);
        return NULL;
    }
    grown->params[grown->param_count++] = (struct kernel_param){offset, size, DTYPE_UNKNOWN};
    grown->args_size = (uint32_t)larger(grown->args_size, offset + size);
    return grown;
}

/* Offsets do not follow C's layout rules, and only an error says where the list ends. */
static struct kernel *ask_layout(CUfunction handle, bool is_library_kernel)
{
    struct kernel *kernel = calloc(1, sizeof *kernel);
    CUresult result = CUDA_SUCCESS;
    size_t offset;
    size_t size;

    while (kernel &&
           (result = ask_param(handle, is_library_kernel, kernel->param_count, &offset, &size)) ==
               CUDA_SUCCESS &&
           offset + size <= MAX_ARGUMENT_BYTES)
        kernel = add_param(kernel, (uint32_t)offset, (uint32_t)size);
    if (kernel)
        kernel->has_layout = result == CUDA_ERROR_INVALID_VALUE;
    return kernel;
}

static size_t uses_bytes(const struct kernel *kernel)
{
    return (kernel->args_size / ARGUMENT_WORD + 1) * sizeof *kernel->uses;
}

/* A signature that does not fit the layout is of some other code. */
static void place_signature(struct kernel *kernel, const struct signature *signature)
{
    struct parameter *parameters = calloc(kernel->param_count + 1, sizeof *parameters);
    struct word_use *uses = calloc(1, uses_bytes(kernel));

    for (uint32_t i = 0; parameters && i < kernel->param_count; i++)
        parameters[i] = (struct parameter){kernel->params[i].offset, kernel->params[i].size};
    if (parameters && uses && signature_place(signature, parameters, kernel->param_count, uses)) {
        kernel->signature = signature->source;
        kernel->uses = uses;
    } else {
        free(uses);
    }
    free(parameters);
}

/* Takes over `kernel`, and returns it with what its image adds. */
static struct kernel *read_code(struct kernel *kernel, CUfunction handle, bool is_library_kernel,
                                const char *symbol)
{
    struct kernel_code code = images_read_kernel(handle, is_library_kernel, symbol,
                                                 !kernel->has_layout || !kernel->param_count);

    if (code.parameters && (code.parameter_count || !kernel->has_layout)) {
        *kernel = (struct kernel){.has_layout = true, .layout_from_cubin = true};
        for (uint32_t i = 0; kernel && i < code.parameter_count; i++)
            kernel = add_param(kernel, code.parameters[i].offset, code.parameters[i].size);
    }
    if (kernel && kernel->has_layout && code.signature)
        place_signature(kernel, code.signature);
    free(code.parameters);
    free(code.signature);
    return kernel;
}

static void read_name(struct kernel *kernel, const char *name)
{
    uint8_t *dtypes = malloc(kernel->param_count + 1);

    /* The error that ends the list is also the one for a handle that the driver cannot read. */
    if (kernel->param_count == 0 && kernel_name_has_parameters(name))
        kernel->has_layout = false;
    kernel->selected = !settings.kernels || globs_match(settings.kernels, name);
    kernel->ends_step = settings.step_kernel && globs_match(settings.step_kernel, name);
    if (!dtypes)
        return;
    kernel_name_pointer_dtypes(name, dtypes, kernel->param_count);
    for (uint32_t i = 0; i < kernel->param_count; i++)
        kernel->params[i].dtype = dtypes[i];
    free(dtypes);
}

static void put_proven(cJSON *record, const char *key, const struct kernel *kernel, uint8_t use)
{
    cJSON *offsets = NULL;

    for (uint32_t at = 0; kernel->uses && at < kernel->args_size; at += ARGUMENT_WORD) {
        if (!(kernel->uses[at / ARGUMENT_WORD].proven & use))
            continue;
        if (!offsets)
            offsets = json_put(record, key, cJSON_CreateArray());
        json_put(offsets, NULL, json_count(at));
    }
}

static cJSON *kernel_record(const struct kernel *kernel, const char *name, const char *symbol)
{
    cJSON *record = report_record("kernel");

    json_put(record, "id", json_count(kernel->id));
    json_put(record, "name", json_text(name));
    json_put(record, "symbol", json_text(symbol));
    if (kernel->signature)
        json_put(record, "signature",
                 json_text(kernel->signature == SIGNATURE_PTX ? "ptx" : "other-ptx"));
    else if (kernel->layout_from_cubin)
        json_put(record, "signature", json_text("cubin"));
    cJSON *params = json_put(record, "params", cJSON_CreateArray());
    for (uint32_t i = 0; i < kernel->param_count; i++)
        json_put(params, NULL,
                 json_counts((uint32_t[]){kernel->params[i].offset, kernel->params[i].size}, 2));
    put_proven(record, "reads", kernel, MAY_READ);
    put_proven(record, "writes", kernel, MAY_WRITE);
    put_proven(record, "synchronises", kernel, SYNCHRONISES);
    return record;
}

/* Triton gives one name to kernels with different parameters and code, so those count too. */
static int compare_symbols(const void *left, const void *right)
{
    const struct known_symbol *a = left;
    const struct known_symbol *b = right;
    int order = strcmp(a->symbol, b->symbol);

    if (order == 0)
        order = (int)a->kernel->has_layout - (int)b->kernel->has_layout;
    if (order == 0)
        order = (int)a->kernel->param_count - (int)b->kernel->param_count;
    for (uint32_t i = 0; order == 0 && i < a->kernel->param_count; i++) {
        order = (int)a->kernel->params[i].offset - (int)b->kernel->params[i].offset;
        if (order == 0)
            order = (int)a->kernel->params[i].size - (int)b->kernel->params[i].size;
    }
    if (order == 0)
        order = (int)a->kernel->signature - (int)b->kernel->signature;
    if (order == 0 && a->kernel->uses)
        order = memcmp(a->kernel->uses, b->kernel->uses, uses_bytes(a->kernel));
    return order;
}

/* Takes over `kernel`, and returns it or the equal one that was there first. */
static const struct kernel *intern(struct kernel *kernel, const char *symbol, const char *name)
{
    struct known_symbol *known = malloc(sizeof *known);
    struct known_symbol **found = NULL;

    if (known)
        *known = (struct known_symbol){strdup(symbol), kernel};
    kernel->name = strdup(name);
    kernel->habits = calloc(kernel->args_size / ARGUMENT_WORD + 1, sizeof *kernel->habits);
    if (known && known->symbol && kernel->name && kernel->habits)
        found = tsearch(known, &symbols, compare_symbols);
    if (found && *found == known) {
        kernel->id = ++last_id;
        recorder_note_locked(kernel_record(kernel, name, symbol));
        return kernel; // NOLINT(clang-analyzer-unix.Malloc): the tree holds `known`.
    }
    free(known ? known->symbol : NULL);
    free(known);
    free((char *)kernel->name);
    free(kernel->habits);
    free(kernel->uses);
    free(kernel);
    return found ? (*found)->kernel : NULL;
}

static void remember(const void *handle, bool is_library_kernel, const struct kernel *kernel)
{
    struct known_handle *known = malloc(sizeof *known);

    if (!known)
        return;
    *known = (struct known_handle){handle_range(handle), is_library_kernel, kernel};
    range_map_put(&handles, known);
}

static const struct kernel *learn(CUfunction handle, bool is_library_kernel)
{
    CUstreamCaptureMode mode = capture_mode_relax();
    const char *symbol = NULL;
    bool named = ask_name(handle, is_library_kernel, &symbol) == CUDA_SUCCESS;

    if (!named) {
        is_library_kernel = !is_library_kernel;
        named = ask_name(handle, is_library_kernel, &symbol) == CUDA_SUCCESS;
    }
    struct kernel *kernel =
        named ? ask_layout(handle, is_library_kernel) : calloc(1, sizeof *kernel);
    if (kernel && named && symbol)
        kernel = read_code(kernel, handle, is_library_kernel, symbol);
    capture_mode_restore(mode);
    if (!kernel)
        return NULL;
    if (!named || !symbol)
        symbol = "(unnamed kernel)";

    /* The demangler's default limit refuses names of the length that templates reach. */
    char *demangled = cplus_demangle_v3(symbol, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT);
    const char *name = demangled ? demangled : symbol;

    read_name(kernel, name);
    recorder_lock();
    const struct kernel *interned = intern(kernel, symbol, name);
    if (named)
        remember(handle, is_library_kernel, interned);
    recorder_unlock();
    free(demangled);
    return interned;
}

const struct kernel *kernel_table_find(CUfunction handle)
{
    recorder_lock();
    const struct known_handle *found = range_map_find(&handles, (uintptr_t)handle, 1);
    struct known_handle known = found ? *found : (struct known_handle){0};
    recorder_unlock();

    return known.kernel ? known.kernel : learn(handle, known.is_library_kernel);
}

void kernel_table_note_library_kernel(CUkernel handle)
{
    recorder_lock();
    const struct known_handle *known = range_map_find(&handles, (uintptr_t)handle, 1);
    if (!known || !known->is_library_kernel)
        remember(handle, true, NULL);
    recorder_unlock();
}

/* A library kernel's kind stays noted, since other libraries' handles live on. */
static bool forget_kernel(const void *item, const void *unused)
{
    struct known_handle *known = (struct known_handle *)item;

    (void)unused;
    known->kernel = NULL;
    return !known->is_library_kernel;
}

void kernel_table_forget_handles(void)
{
    recorder_lock();
    range_map_purge(&handles, forget_kernel, NULL);
    recorder_unlock();
}
