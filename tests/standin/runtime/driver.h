/* tests/standin/runtime/driver.h: reaches the driver as NVIDIA's libraries do, by dlopen, one dlsym
 * and then cuGetProcAddress. Safe from any thread. */
#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>
#include <stdbool.h>

enum driver_function {
#define DRIVER_FUNCTION(name, version) DRIVER_##name,
#include "driver_functions.def"
#undef DRIVER_FUNCTION
    DRIVER_FUNCTION_COUNT
};

#define DRIVER_FUNCTION(name, version) typedef PFN_##name##_v##version name##_type;
#include "driver_functions.def"
#undef DRIVER_FUNCTION

/* What a null stream means. Files built for the _ptsz entry points call the driver's. */
enum default_stream { DEFAULT_STREAM_LEGACY, DEFAULT_STREAM_PER_THREAD, DEFAULT_STREAM_COUNT };
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define DEFAULT_STREAM DEFAULT_STREAM_PER_THREAD
#else
#define DEFAULT_STREAM DEFAULT_STREAM_LEGACY
#endif

/* Loads the driver on first use. Gives its version, or 0 if there is none. */
int driver_load(void);

/* Needs a loaded driver. Stops the process if the driver lacks the function. */
void *driver_address(enum driver_function function, enum default_stream stream);

#define DRIVER(name) ((name##_type)driver_address(DRIVER_##name, DEFAULT_STREAM))
