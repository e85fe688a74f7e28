/* Copies from a module's variable, which no allocation call announces, and leaves the direction
 * of each copy to the driver. */
#include <stdint.h>

#include "support.h"

int main(void)
{
    CUdeviceptr table;
    size_t size;
    float result[4];

    start_cuda();
    CUdeviceptr values = new_floats(4, 0);

    CHECK(cuModuleGetGlobal(&table, &size, module, "global_table"));
    CHECK(cuMemcpy(values, table, size));
    print_device(values, size);
    CHECK(cuMemcpy((uintptr_t)result, table, size));
    print_hex(result, size);
    return 0;
}
