#include "signatures/fatbin.h"

#include "image.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes fatbin = {data, size};

    if (!fatbin_size(fatbin))
        return 0;
    measure(fatbin);
    ask_about_kernel(fatbin, 80, "structs");
    ask_about_kernel(fatbin, 90, "structs");
    image_drop_unpacked();
    return 0;
}
