#include "driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stddef.h>

#include "unimplemented.h"

enum { FIRST_PER_THREAD_VERSION = 7000 };

static const struct {
    const char *name;
    int version;
} functions[DRIVER_FUNCTION_COUNT] = {
#define DRIVER_FUNCTION(name, version) {#name, version},
#include "driver_functions.def"
#undef DRIVER_FUNCTION
};

static void *addresses[DEFAULT_STREAM_COUNT][DRIVER_FUNCTION_COUNT];
static int driver_version;

static void *resolve(cuGetProcAddress_type resolver, const char *name, int version,
                     cuuint64_t flags)
{
    void *address = NULL;
    CUdriverProcAddressQueryResult status;

    return resolver(name, &address, version, flags, &status) == CUDA_SUCCESS ? address : NULL;
}

static void load_once(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return;
    cuGetProcAddress_type resolver = (cuGetProcAddress_type)dlsym(library, "cuGetProcAddress_v2");
    if (!resolver)
        return;

    /* NVIDIA's runtime opens with this query, so an interposer has to survive it. */
    resolve(resolver, "", 0, CU_GET_PROC_ADDRESS_DEFAULT);

    for (size_t i = 0; i < DRIVER_FUNCTION_COUNT; i++) {
        const char *name = functions[i].name;
        int version = functions[i].version;
        int per_thread_version =
            version < FIRST_PER_THREAD_VERSION ? FIRST_PER_THREAD_VERSION : version;

        addresses[DEFAULT_STREAM_LEGACY][i] =
            resolve(resolver, name, version, CU_GET_PROC_ADDRESS_DEFAULT);
        addresses[DEFAULT_STREAM_PER_THREAD][i] = resolve(
            resolver, name, per_thread_version, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
    }
    if (DRIVER(cuDriverGetVersion)(&driver_version) != CUDA_SUCCESS)
        driver_version = 0;
}

int driver_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, load_once);
    return driver_version;
}

void *driver_address(enum driver_function function, enum default_stream stream)
{
    if (!addresses[stream][function])
        stop_unimplemented(functions[function].name);
    return addresses[stream][function];
}
