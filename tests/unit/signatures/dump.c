/* Prints what signatures/ finds in an image.
 *
 *   dump_signatures FILE SM [SYMBOL...]
 *
 * With no symbols it takes every kernel of a PTX file. Each gets a line of JSON. */
#include "read_file.h"
#include "report/records.h"
#include "signatures/image.h"
#include "signatures/ptx/index.h"

static void print_kernel(struct image *image, unsigned sm, const char *symbol)
{
    static const char *const sources[] = {"none", "ptx", "other-ptx"};
    static const char *const accesses[] = {"", "r", "w", "rw"};
    uint32_t count = 0;
    struct parameter *layout = image_layout(image, sm, symbol, &count);
    struct signature *signature = image_signature(image, sm, symbol, NULL);

    printf("{\"symbol\":\"%s\",\"size\":%llu,\"source\":\"%s\",\"words\":[", symbol,
           (unsigned long long)image_size((struct bytes){image->bytes.data, image->bytes.size + 1}),
           sources[signature ? signature->source : SIGNATURE_NONE]);
    for (uint32_t i = 0; signature && i < signature->word_count; i++) {
        const struct signature_word *word = &signature->words[i];

        printf("%s[%u,%u,%u,\"%s\",\"%s\"]", i ? "," : "", word->parameter, word->size,
               word->use.used, accesses[word->use.access],
               word->use.dtype ? dtype_names[word->use.dtype] : "");
    }
    printf("],\"layout\":%s", layout ? "[" : "null");
    for (uint32_t i = 0; layout && i < count; i++)
        printf("%s[%u,%u]", i ? "," : "", layout[i].offset, layout[i].size);
    puts(layout ? "]}" : "}");
    free(layout);
    free(signature);
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fputs("usage: dump_signatures FILE SM [SYMBOL...]\n", stderr);
        return 2;
    }

    struct image image = {.bytes = read_file(argv[1])};
    unsigned sm = (unsigned)strtoul(argv[2], NULL, 10);
    struct ptx_index *index =
        argc == 3 ? ptx_index_create(strdup((const char *)image.bytes.data)) : NULL;
    struct token name;

    for (int i = 3; i < argc; i++)
        print_kernel(&image, sm, argv[i]);
    for (uint32_t at = 0; index && ptx_index_next_kernel(index, &at, &name);) {
        char *symbol = strndup(name.text, name.length);

        print_kernel(&image, sm, symbol);
        free(symbol);
    }
    ptx_index_free(index);
    image_drop_unpacked();
    free((void *)image.bytes.data);
    return 0;
}
