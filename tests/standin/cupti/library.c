#include "library.h"

#include <cupti_version.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

/* CUDA 12.9's, which PyTorch is built with. */
enum { API_VERSION_OF_12 = 28 };

const struct tool_table *driver;
atomic_bool has_failed;

void stop(const char *message)
{
    fprintf(stderr, "stand-in: %s\n", message);
    abort();
}

void *allocate(size_t size)
{
    void *memory = calloc(1, size ? size : 1);

    if (!memory)
        stop("out of memory");
    return memory;
}

bool setting_is(const char *word)
{
    const char *setting = getenv("STANDIN_CUPTI");

    if (setting && *setting && strcmp(setting, "taken") != 0 && strcmp(setting, "lossy") != 0 &&
        strcmp(setting, "fatal") != 0)
        stop("STANDIN_CUPTI must be taken, lossy or fatal");
    return setting && strcmp(setting, word) == 0;
}

CUptiResult attach_to_driver(void)
{
    static const struct tool tool = {on_call, on_module_loaded, on_node, on_kernel_queued,
                                     on_kernel_runs};
    const void *table = NULL;

    if (driver)
        return CUPTI_SUCCESS;
    if (setting_is("taken"))
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;

    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    __typeof__(cuGetExportTable) *get_table = library ? dlsym(library, "cuGetExportTable") : NULL;

    if (!get_table || get_table(&table, &TOOL_TABLE_ID) != CUDA_SUCCESS)
        return CUPTI_ERROR_UNKNOWN;
    if (!((const struct tool_table *)table)->attach(&tool))
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    driver = table;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
    if (!version)
        return CUPTI_ERROR_INVALID_PARAMETER;
    *version = CUPTI_MAJOR == 12 ? API_VERSION_OF_12 : CUPTI_API_VERSION;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **str)
{
#define NAMED(code)                                                                                \
    {                                                                                              \
        code, #code                                                                                \
    }
    static const struct {
        CUptiResult result;
        const char *name;
    } names[] = {
        NAMED(CUPTI_SUCCESS),
        NAMED(CUPTI_ERROR_INVALID_PARAMETER),
        NAMED(CUPTI_ERROR_INVALID_OPERATION),
        NAMED(CUPTI_ERROR_INVALID_KIND),
        NAMED(CUPTI_ERROR_OUT_OF_MEMORY),
        NAMED(CUPTI_ERROR_MAX_LIMIT_REACHED),
        NAMED(CUPTI_ERROR_NOT_INITIALIZED),
        NAMED(CUPTI_ERROR_QUEUE_EMPTY),
        NAMED(CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED),
        NAMED(CUPTI_ERROR_UNKNOWN),
    };

    for (size_t i = 0; str && i < sizeof(names) / sizeof(*names); i++) {
        *str = names[i].name;
        if (names[i].result == result)
            return CUPTI_SUCCESS;
    }
    return CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t *nodeId)
{
    if (!driver)
        return CUPTI_ERROR_NOT_INITIALIZED;
    if (has_failed)
        stop("cuptiGetGraphNodeId would start CUPTI again after its fatal error");
    if (!node || !nodeId)
        return CUPTI_ERROR_INVALID_PARAMETER;
    *nodeId = driver->node_id(node);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize(void)
{
    callbacks_reset();
    activity_reset();
    return CUPTI_SUCCESS;
}
