#include "signatures/signature.h"

#include <stdlib.h>

size_t signature_bytes(uint32_t word_count)
{
    return sizeof(struct signature) + word_count * sizeof(struct signature_word);
}

struct signature *signature_create(enum signature_source source, uint32_t word_count)
{
    struct signature *signature = calloc(1, signature_bytes(word_count));

    if (signature) {
        signature->source = source;
        signature->word_count = word_count;
    }
    return signature;
}

void signature_distrust(struct signature *signature)
{
    signature->source = SIGNATURE_OTHER_PTX;
    for (uint32_t i = 0; i < signature->word_count; i++) {
        signature->words[i].use.used = UINT8_MAX;
        signature->words[i].use.access = MAY_READ | MAY_WRITE;
    }
}

/* A packed struct's words can straddle those of the arguments. */
static void place_word(const struct signature_word *word, uint32_t offset, struct word_use *uses)
{
    for (uint32_t byte = 0; byte < word->size; byte++) {
        struct word_use *use = &uses[(offset + byte) / ARGUMENT_WORD];

        use->used |= (word->use.used >> byte & 1) << (offset + byte) % ARGUMENT_WORD;
        use->access |= word->use.access;
    }
    if (offset % ARGUMENT_WORD == 0) {
        uses[offset / ARGUMENT_WORD].dtype = word->use.dtype;
        uses[offset / ARGUMENT_WORD].proven = word->use.proven;
    }
}

bool signature_place(const struct signature *signature, const struct parameter *parameters,
                     uint32_t count, struct word_use *uses)
{
    uint32_t next = 0;

    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t at = 0; at < parameters[i].size; at += ARGUMENT_WORD, next++) {
            uint32_t left = parameters[i].size - at;

            if (next == signature->word_count || signature->words[next].parameter != i ||
                signature->words[next].size != (left < ARGUMENT_WORD ? left : ARGUMENT_WORD))
                return false;
            place_word(&signature->words[next], parameters[i].offset + at, uses);
        }
    }
    return next == signature->word_count;
}
