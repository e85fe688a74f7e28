#include "signatures/image.h"

#include <stdlib.h>

#include "signatures/bytes.h"
#include "signatures/cubin.h"
#include "signatures/fatbin.h"
#include "signatures/ptx/analysis.h"

/* __fatBinC_Wrapper_t of fatbinary_section.h. */
enum { WRAPPER_MAGIC = 0x466243b1, WRAPPER_DATA = 8 };

/* Less than this is analysed in about a millisecond, and compilers that run inside a program would
 * fill the cache with it. */
enum { SMALLEST_CACHED_BYTES = 64 << 10 };

static struct unpacked {
    struct cache_key key;
    struct ptx_index *index;
    bool runs;
} latest;

const void *image_unwrap(struct bytes head)
{
    return bytes_number(head, 0, 4) == WRAPPER_MAGIC
               ? (const void *)(uintptr_t)bytes_number(head, WRAPPER_DATA, sizeof(void *))
               : NULL;
}

uint64_t image_size(struct bytes head)
{
    if (fatbin_size(head))
        return fatbin_size(head);
    if (cubin_has_magic(head))
        return cubin_size(head);

    const unsigned char *end = head.size ? memchr(head.data, '\0', head.size) : NULL;

    return end ? (uint64_t)(end - head.data) : 2 * head.size;
}

static struct choice choose(struct bytes image, unsigned sm)
{
    struct code whole = {.stored = image, .unpacked_size = image.size};

    if (fatbin_size(image))
        return fatbin_choose(image, sm);
    whole.kind = cubin_has_magic(image) ? CODE_CUBIN : CODE_PTX;
    return whole.kind == CODE_CUBIN ? (struct choice){.cubin = whole}
                                    : (struct choice){.ptx = whole, .ptx_runs = true};
}

static char *ptx_in_cubin(const struct code *code)
{
    size_t size;
    unsigned char *cubin = code_unpack(code, &size);
    char *text = cubin ? cubin_ptx(cubin, size) : NULL;

    free(cubin);
    return text;
}

void image_drop_unpacked(void)
{
    ptx_index_free(latest.index);
    latest = (struct unpacked){0};
}

static void unpack(const struct choice *choice, struct cache_key key)
{
    size_t size;

    if (latest.index && latest.key.low == key.low && latest.key.high == key.high)
        return;
    image_drop_unpacked();

    char *text = choice->ptx_runs ? NULL : ptx_in_cubin(&choice->cubin);

    latest.runs = text || choice->ptx_runs;
    latest.index = ptx_index_create(text ? text : (char *)code_unpack(&choice->ptx, &size));
    latest.key = key;
}

static struct cache_key key_of(const struct choice *choice)
{
    uint64_t how[] = {choice->ptx_runs, choice->ptx.packing, choice->ptx.unpacked_size,
                      choice->cubin.packing, choice->cubin.unpacked_size};
    struct cache_key key = cache_key_add((struct cache_key){0}, how, sizeof how);

    key = cache_key_add(key, choice->ptx.stored.data, choice->ptx.stored.size);
    return choice->ptx_runs
               ? key
               : cache_key_add(key, choice->cubin.stored.data, choice->cubin.stored.size);
}

/* Finding nothing is an answer too, and worth keeping. */
static struct signature *analyse(const struct choice *choice, struct cache_key key,
                                 const char *symbol)
{
    unpack(choice, key);

    struct signature *signature = latest.index ? ptx_analyse(latest.index, symbol) : NULL;

    if (signature && !latest.runs)
        signature_distrust(signature);
    return signature ? signature : signature_create(SIGNATURE_NONE, 0);
}

struct signature *image_signature(struct image *image, unsigned sm, const char *symbol,
                                  const char *cache_folder)
{
    struct choice choice = choose(image->bytes, sm);

    if (!choice.ptx.kind && !choice.cubin.kind)
        return NULL;
    if (!image->keyed_sm || image->keyed_sm != sm)
        *image = (struct image){image->bytes, sm, key_of(&choice)};

    bool cached = cache_folder && (choice.ptx.unpacked_size >= SMALLEST_CACHED_BYTES ||
                                   choice.cubin.unpacked_size >= SMALLEST_CACHED_BYTES);
    struct cache_key key = cache_key_add(image->key, symbol, strlen(symbol));
    struct signature *signature = cached ? disk_cache_read(cache_folder, key) : NULL;

    if (!signature) {
        signature = analyse(&choice, image->key, symbol);
        if (signature && cached)
            disk_cache_write(cache_folder, key, signature);
    }
    if (signature && signature->source != SIGNATURE_NONE)
        return signature;
    free(signature);
    return NULL;
}

struct parameter *image_layout(const struct image *image, unsigned sm, const char *symbol,
                               uint32_t *count)
{
    struct choice choice = choose(image->bytes, sm);
    size_t size;
    unsigned char *cubin = code_unpack(&choice.cubin, &size);
    struct parameter *parameters = cubin ? cubin_layout(cubin, size, symbol, count) : NULL;

    free(cubin);
    return parameters;
}
