#include "report/picture/captions.h"

#include <stdlib.h>

#include "report/read/alloc.h"
#include "report/read/names.h"
#include "report/render/whereabouts.h"

uint32_t caption_range(const struct run *run, const struct op *op)
{
    return op->site->label.range ? op->site->label.range : launch_of(run, op)->label.range;
}

static uint64_t key_of(const struct run *run, const struct op *op)
{
    uint64_t source =
        op->site->label.source ? op->site->label.source : launch_of(run, op)->label.source;
    uint64_t kernel = op_kind(op) == OP_KERNEL ? op->site->op.kernel : 0;

    return position_key(kernel * OP_KIND_COUNT + op_kind(op)) ^
           (source << 32 | caption_range(run, op));
}

static struct caption caption_of(const struct run *run, const struct op *op)
{
    char *name = short_name(op_name(run, op));
    char *place = whereabouts_text(run, op);
    struct caption caption = {printable(name), printable(op_name(run, op)),
                              place ? printable(place) : NULL};

    free(name);
    free(place);
    return caption;
}

struct captions captions_of(const struct run *run)
{
    struct captions captions = {.of_op = must_alloc(run->op_count, sizeof *captions.of_op)};
    struct index_map known = {0};

    for (uint32_t i = 0; i < run->op_count; i++) {
        uint32_t *number = index_map_at(&known, key_of(run, &run->ops[i]));

        if (!*number) {
            *APPEND(captions.each, captions.count) = caption_of(run, &run->ops[i]);
            *number = captions.count;
        }
        captions.of_op[i] = *number - 1;
    }
    index_map_free(&known);
    return captions;
}

void captions_free(struct captions *captions)
{
    for (uint32_t i = 0; i < captions->count; i++) {
        free(captions->each[i].name);
        free(captions->each[i].full_name);
        free(captions->each[i].place);
    }
    free(captions->each);
    free(captions->of_op);
}
