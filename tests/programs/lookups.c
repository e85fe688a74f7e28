/* Checks what a program relies on in dlsym, dlerror and errno. The first argument is the plugin.
 * `errno` adds the checks that hold only with a driver that itself leaves the last two alone. */
#include <dlfcn.h>
#include <errno.h>

#include "support.h"

static bool plugin_says(void *plugin, const char *question)
{
    bool (*answer)(void) = dlsym(plugin, question);

    return answer && !dlerror() && answer();
}

static void check_scopes(const char *path)
{
    void *plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);

    REQUIRE(plugin);
    REQUIRE(plugin_says(plugin, "cuPrivateFunction"));
    REQUIRE(plugin_says(plugin, "finds_itself_by_default"));
    REQUIRE(plugin_says(plugin, "skips_itself_by_next"));
    REQUIRE(!dlsym(RTLD_DEFAULT, "cuPrivateFunction") && dlerror());
    REQUIRE(!dlsym(plugin, "cuLaunchKernel") && dlerror());
}

static void check_driver_lookups(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    CUdriverProcAddressQueryResult status;
    void *entry;

    REQUIRE(dlsym(driver, "cuLaunchKernelEx") && !dlerror());
    REQUIRE(dlsym(driver, "cuDeviceGetCount") == cuDeviceGetCount);
    REQUIRE(!dlsym(driver, "cuNoSuchEntry"));
    const char *error = dlerror();
    REQUIRE(error && strstr(error, "cuNoSuchEntry"));

    CHECK(cuGetProcAddress("cuDeviceGetCount", &entry, 12040, 0, &status));
    REQUIRE(entry == cuDeviceGetCount);
    CHECK(cuGetProcAddress("cuNoSuchEntry", &entry, 12040, 0, &status));
    REQUIRE(!entry && status == CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
}

/* The first hooked call starts the recording, which looks up symbols and opens files. */
static void check_errno(void)
{
    CHECK(cuInit(0));
    errno = EDOM;
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    REQUIRE(errno == EDOM && !dlerror());

    start_cuda();
    CUdeviceptr values = new_floats(COUNT, 0);
    errno = EDOM;
    CHECK(cuMemsetD8Async(values, 0, BYTES, stream));
    REQUIRE(errno == EDOM);
}

int main(int argc, char **argv)
{
    REQUIRE(argc >= 2);
    check_scopes(argv[1]);
    check_driver_lookups();
    if (has_word(argv, "errno"))
        check_errno();
    puts("ok");
    return 0;
}
