/* Exports functions of its own under each name that the shim takes from cJSON, zstd, libelf and the
 * like. Then says which of those libraries are loaded, as one that is would be given to the program
 * in place of the copy that it asks for later. */
#include <dlfcn.h>

#include "shim/libraries/table.h"
#include "support.h"

#define IMPOSTOR(name)                                                                             \
    void name(void);                                                                               \
    void name(void)                                                                                \
    {                                                                                              \
        puts("called " #name);                                                                     \
        exit(1);                                                                                   \
    }
BORROWED_FUNCTIONS(IMPOSTOR)

int main(void)
{
    static const char *const libraries[] = {"libcjson.so.1", "libelf.so.1", "liblz4.so.1",
                                            "libz.so.1", "libzstd.so.1"};

    start_cuda();
    CUdeviceptr values = new_floats(COUNT, 0);

    for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++)
        printf("%s %d\n", libraries[i], dlopen(libraries[i], RTLD_LAZY | RTLD_NOLOAD) != NULL);
    increment(stream, values, COUNT, 0);
    print_device(values, BYTES);
    return 0;
}
