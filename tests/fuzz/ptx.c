#include "image.h"
#include "signatures/ptx/analysis.h"

enum { KERNELS_TRIED = 4 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct ptx_index *index = ptx_index_create(text_of(data, size));
    struct token name;

    for (uint32_t at = 0;
         index && at < KERNELS_TRIED && ptx_index_next_kernel(index, &at, &name);) {
        char *symbol = text_of((const uint8_t *)name.text, name.length);
        struct signature *signature = ptx_analyse(index, symbol);

        require_sound_signature(signature);
        free(signature);
        free(symbol);
    }
    ptx_index_free(index);
    return 0;
}
