#include "signatures/cubin.h"

#include "image.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes cubin = {data, size};

    if (!cubin_has_magic(cubin))
        return 0;
    measure(cubin);
    ask_about_kernel(cubin, 80, "structs");
    image_drop_unpacked();
    return 0;
}
