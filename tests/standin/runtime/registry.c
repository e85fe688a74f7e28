#include "registry.h"

#include <pthread.h>
#include <stdlib.h>

/* PyTorch registers over 20,000 kernels. */
enum { BUCKET_BITS = 14, BUCKET_COUNT = 1 << BUCKET_BITS };

struct image {
    const void *fatbin; /* first: nvcc's handle for an image is a pointer to this field */
    CUlibrary library;
    struct symbol *symbols;
};

struct symbol {
    const void *host_address;
    const char *name;
    struct image *image;
    struct symbol *next_in_bucket, *next_in_image;
    CUkernel kernel;
    /* A CUfunction belongs to one context, and dies when that is reset. */
    CUfunction function;
    CUcontext function_context;
    unsigned function_reset_count;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct symbol *buckets[BUCKET_COUNT];
static bool exiting;

static void *allocate(size_t size)
{
    void *memory = calloc(1, size);

    /* Registration has no way to report a failure. */
    if (!memory)
        abort();
    return memory;
}

static struct symbol **bucket_of(const void *host_address)
{
    return &buckets[(uintptr_t)host_address * 0x9e3779b97f4a7c15ULL >> (64 - BUCKET_BITS)];
}

static struct symbol *find(const void *host_address)
{
    struct symbol *symbol = *bucket_of(host_address);

    while (symbol && symbol->host_address != host_address)
        symbol = symbol->next_in_bucket;
    return symbol;
}

static void add(struct image *image, const void *host_address, const char *name)
{
    struct symbol *symbol = allocate(sizeof *symbol);
    struct symbol **bucket = bucket_of(host_address);

    pthread_mutex_lock(&lock);
    *symbol = (struct symbol){
        .host_address = host_address,
        .name = name,
        .image = image,
        .next_in_bucket = *bucket,
        .next_in_image = image->symbols,
    };
    *bucket = image->symbols = symbol;
    pthread_mutex_unlock(&lock);
}

static void discard(struct symbol *symbol)
{
    struct symbol **link = bucket_of(symbol->host_address);

    while (*link != symbol)
        link = &(*link)->next_in_bucket;
    *link = symbol->next_in_bucket;
    free(symbol);
}

static void note_exit(void)
{
    exiting = true;
}

static bool load_image(struct image *image)
{
    CUlibraryOption option = CU_LIBRARY_BINARY_IS_PRESERVED;
    void *enabled = (void *)1;

    if (image->library)
        return true;
    if (CALL(cuLibraryLoadData, &image->library, image->fatbin, NULL, NULL, 0, &option, &enabled,
             1) != cudaSuccess)
        return false;
    /* Handlers run last first, so this precedes the one that unregisters the image. */
    atexit(note_exit);
    return true;
}

static bool load_kernel(struct symbol *symbol)
{
    return symbol->kernel ||
           (load_image(symbol->image) && CALL(cuLibraryGetKernel, &symbol->kernel,
                                              symbol->image->library, symbol->name) == cudaSuccess);
}

static bool load_function(struct symbol *symbol)
{
    if (!load_kernel(symbol) || !runtime_bind_context())
        return false;
    if (symbol->function_context == runtime_context() &&
        symbol->function_reset_count == runtime_reset_count())
        return true;
    if (CALL(cuKernelGetFunction, &symbol->function, symbol->kernel) != cudaSuccess)
        return false;
    symbol->function_context = runtime_context();
    symbol->function_reset_count = runtime_reset_count();
    return true;
}

bool registry_kernel(const void *entry, CUkernel *kernel)
{
    if (!entry) {
        runtime_error(cudaErrorInvalidDeviceFunction);
        return false;
    }
    pthread_mutex_lock(&lock);
    struct symbol *symbol = find(entry);
    bool found = !symbol || load_kernel(symbol);
    *kernel = symbol ? symbol->kernel : (CUkernel)entry;
    pthread_mutex_unlock(&lock);
    return found;
}

bool registry_function(const void *entry, CUfunction *function)
{
    pthread_mutex_lock(&lock);
    struct symbol *symbol = find(entry);
    bool found = symbol ? load_function(symbol)
                        : CALL(cuKernelGetFunction, function, (CUkernel)entry) == cudaSuccess;
    if (symbol)
        *function = symbol->function;
    pthread_mutex_unlock(&lock);
    return found;
}

bool registry_launch_handle(const void *entry, CUfunction *handle)
{
    if (RUNTIME_MAJOR == 12)
        return registry_function(entry, handle);

    CUkernel kernel = NULL;
    bool found = registry_kernel(entry, &kernel);
    *handle = (CUfunction)kernel;
    return found;
}

static bool has_handle(struct symbol *symbol, CUfunction function, CUkernel kernel)
{
    if (!symbol->kernel)
        return false;
    return symbol->kernel == kernel || symbol->kernel == (CUkernel)function ||
           (load_function(symbol) && symbol->function == function);
}

bool registry_host_stub(CUfunction function, CUkernel kernel, void **stub)
{
    *stub = NULL;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < BUCKET_COUNT && !*stub; i++)
        for (struct symbol *symbol = buckets[i]; symbol; symbol = symbol->next_in_bucket)
            if (has_handle(symbol, function, kernel))
                *stub = (void *)symbol->host_address;
    pthread_mutex_unlock(&lock);
    if (!*stub)
        runtime_error(cudaErrorInvalidDeviceFunction);
    return *stub != NULL;
}

bool registry_variable(const void *host_variable, CUdeviceptr *address, size_t *size)
{
    pthread_mutex_lock(&lock);
    struct symbol *symbol = find(host_variable);
    bool found = symbol && load_image(symbol->image) &&
                 CALL(cuLibraryGetGlobal, address, size, symbol->image->library, symbol->name) ==
                     cudaSuccess;
    pthread_mutex_unlock(&lock);
    if (!symbol)
        runtime_error(cudaErrorInvalidSymbol);
    return found;
}

void **__cudaRegisterFatBinary(void *fatbin)
{
    struct image *image = allocate(sizeof *image);

    image->fatbin = fatbin;
    return (void **)image;
}

/* nvcc passes more than lazy loading has a use for. NOLINTBEGIN(misc-unused-parameters) */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"

void __cudaRegisterFatBinaryEnd(void **handle)
{
    /* Eager loading would happen here. */
}

void __cudaRegisterFunction(void **handle, const char *host_stub, char *device_function,
                            const char *name, int thread_limit, uint3 *thread_index,
                            uint3 *block_index, dim3 *block, dim3 *grid, int *warp_size)
{
    add((struct image *)handle, host_stub, name);
}

void __cudaRegisterVar(void **handle, char *host_variable, char *device_variable, const char *name,
                       int is_extern, size_t size, int is_constant, int is_global)
{
    add((struct image *)handle, host_variable, name);
}

#pragma GCC diagnostic pop
/* NOLINTEND(misc-unused-parameters) */

void __cudaUnregisterFatBinary(void **handle)
{
    struct image *image = (struct image *)handle;

    pthread_mutex_lock(&lock);
    while (image->symbols) {
        struct symbol *symbol = image->symbols;
        image->symbols = symbol->next_in_image;
        discard(symbol);
    }
    pthread_mutex_unlock(&lock);

    /* Only dlclose takes the image away. An exit must not wait for work that is in flight. */
    if (image->library && !exiting)
        DRIVER(cuLibraryUnload)(image->library);
    free(image);
}
