/* Loads a kernel in the way that the arguments name, takes the image away where the driver allows
 * that, launches the kernel on three arrays, and prints the first two. */
#include <dlfcn.h>
#include <limits.h>
#include <sys/mman.h>
#include <unistd.h>

#include "loaded_images.h"
#include "support.h"

enum { PAGE = 4096 };

static const char forwards[] = DOUBLER("first", "second");
static const char backwards[] = DOUBLER("second", "first");

static char *last_bytes_of_a_mapping(const char *text)
{
    char *pages = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    REQUIRE(pages != MAP_FAILED && mprotect(pages + PAGE, PAGE, PROT_NONE) == 0);
    return memcpy(pages + PAGE - strlen(text) - 1, text, strlen(text) + 1);
}

static void *open_plugin(void)
{
    char path[PATH_MAX + 32];

    snprintf(path, sizeof path, "%.*sloaded_images_plugin.so",
             (int)(strrchr(kernels_path(), '/') + 1 - kernels_path()), kernels_path());
    return dlopen(path, RTLD_NOW);
}

static void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");

    REQUIRE(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static const char *given_file(char **argv)
{
    while (*++argv)
        if (strncmp(*argv, "file=", strlen("file=")) == 0)
            return *argv + strlen("file=");
    return NULL;
}

static CUfunction kernel_of(CUmodule loaded)
{
    CUfunction function;

    CHECK(cuModuleGetFunction(&function, loaded, "doubler"));
    return function;
}

static CUfunction from_module(char **argv)
{
    char *copy = last_bytes_of_a_mapping(forwards);
    void *plugin = has_word(argv, "plugin") ? open_plugin() : NULL;
    CUmodule loaded;

    write_file("doubler.ptx", forwards);
    if (given_file(argv) || has_word(argv, "module-file"))
        CHECK(cuModuleLoad(&loaded, given_file(argv) ? given_file(argv) : "doubler.ptx"));
    else if (plugin)
        CHECK(cuModuleLoadData(&loaded, *(const char **)dlsym(plugin, "plugin_image")));
    else if (has_word(argv, "options"))
        CHECK(cuModuleLoadDataEx(&loaded, copy, 0, NULL, NULL));
    else
        CHECK(cuModuleLoadData(&loaded, has_word(argv, "constant") ? forwards : copy));
    memcpy(copy, backwards, sizeof backwards);
    write_file("doubler.ptx", backwards);
    if (plugin && has_word(argv, "closed"))
        dlclose(plugin);
    return kernel_of(loaded);
}

static CUfunction from_library(char **argv)
{
    char *copy = last_bytes_of_a_mapping(forwards);
    CUlibraryOption option = CU_LIBRARY_BINARY_IS_PRESERVED;
    bool preserved = has_word(argv, "preserved");
    CUlibrary library;
    CUkernel kernel;
    CUmodule loaded;
    CUfunction function;

    write_file("doubler.ptx", forwards);
    if (has_word(argv, "library-file"))
        CHECK(cuLibraryLoadFromFile(&library, "doubler.ptx", NULL, NULL, 0, NULL, NULL, 0));
    else
        CHECK(cuLibraryLoadData(&library, copy, NULL, NULL, 0, &option, (void *[]){(void *)1},
                                preserved));
    if (!preserved)
        memcpy(copy, backwards, sizeof backwards);
    if (has_word(argv, "its-module")) {
        CHECK(cuLibraryGetModule(&loaded, library));
        return kernel_of(loaded);
    }
    CHECK(cuLibraryGetKernel(&kernel, library, "doubler"));
    if (!has_word(argv, "converted"))
        return (CUfunction)kernel;
    CHECK(cuKernelGetFunction(&function, kernel));
    return function;
}

static void launch(CUfunction kernel, bool captured)
{
    CUdeviceptr first = new_floats(BLOCK, 1);
    CUdeviceptr second = new_floats(BLOCK, 100);
    struct {
        CUdeviceptr never_loaded;
        unsigned count, padding;
    } rest = {new_floats(BLOCK, 0), BLOCK, 0xdeadbeef};

    CHECK(cuCtxSynchronize());
    if (captured)
        begin_capture();
    CHECK(cuLaunchKernel(kernel, 1, 1, 1, BLOCK, 1, 1, 0, stream,
                         (void *[]){&first, &second, &rest}, NULL));
    if (captured)
        CHECK(cuGraphLaunch(instantiate(end_capture()), stream));
    print_device(first, BLOCK * sizeof(float));
    print_device(second, BLOCK * sizeof(float));
}

/* One name and one layout for other code, and perhaps under the handles of the code before. */
static void launch_namesakes(void)
{
    for (int i = 0; i < 4; i++) {
        CUmodule loaded;

        CHECK(cuModuleLoadData(&loaded, i % 2 ? backwards : forwards));
        launch(kernel_of(loaded), false);
        CHECK(cuModuleUnload(loaded));
    }
}

static void capture_library_namesakes(void)
{
    CUkernel kernels[2];

    for (int i = 0; i < 2; i++) {
        CUlibrary library;

        CHECK(cuLibraryLoadData(&library, i ? backwards : forwards, NULL, NULL, 0, NULL, NULL, 0));
        CHECK(cuLibraryGetKernel(&kernels[i], library, "doubler"));
        launch((CUfunction)kernels[i], false);
    }
    for (int i = 0; i < 2; i++)
        launch((CUfunction)kernels[i], true);
}

int main(int argc, char **argv)
{
    bool library = has_word(argv, "library-data") || has_word(argv, "library-file");

    (void)argc;
    start_cuda();
    if (has_word(argv, "namesakes"))
        launch_namesakes();
    else if (has_word(argv, "library-twins"))
        capture_library_namesakes();
    else
        launch(library ? from_library(argv) : from_module(argv), has_word(argv, "captured"));
    return 0;
}
