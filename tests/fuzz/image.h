/* tests/fuzz/image.h: asks of an image what the shim asks, and checks what the shim relies on. */
#pragma once

#include "fuzz.h"
#include "signatures/image.h"

static inline void require_sound_signature(const struct signature *signature)
{
    for (uint32_t i = 0; signature && i < signature->word_count; i++)
        REQUIRE(signature->words[i].size >= 1 && signature->words[i].size <= ARGUMENT_WORD);
}

static inline void ask_about_kernel(struct bytes bytes, unsigned sm, const char *symbol)
{
    struct image image = {.bytes = bytes};
    uint32_t count = 0;
    struct signature *signature = image_signature(&image, sm, symbol, NULL);
    struct parameter *layout = image_layout(&image, sm, symbol, &count);
    uint64_t end = 0;

    require_sound_signature(signature);
    for (uint32_t i = 0; layout && i < count; i++) {
        REQUIRE(layout[i].offset >= end);
        end = (uint64_t)layout[i].offset + layout[i].size;
    }
    REQUIRE(end <= MAX_ARGUMENT_BYTES);
    if (signature && end) {
        struct word_use *uses = calloc((end + ARGUMENT_WORD - 1) / ARGUMENT_WORD, sizeof *uses);

        signature_place(signature, layout, count, uses);
        free(uses);
    }
    free(signature);
    free(layout);
}

/* As the shim finds where an image ends: it reads on for as long as the size asks for more. */
static inline void measure(struct bytes bytes)
{
    struct bytes head = {bytes.data, bytes.size < IMAGE_HEAD_BYTES ? bytes.size : IMAGE_HEAD_BYTES};

    for (uint64_t size; (size = image_size(head)) > head.size && size <= bytes.size;)
        head.size = size;
}
