#include "report/read/skim.h"

#include <stdlib.h>

struct line {
    const char *text;
    size_t length;
};

static bool is_of_type(struct line line, const char *start)
{
    return line.length >= strlen(start) && memcmp(line.text, start, strlen(start)) == 0;
}

/* These records hold no free text, so a key cannot be mistaken. */
static const char *find(struct line line, const char *key)
{
    return memmem(line.text, line.length, key, strlen(key));
}

/* UINT64_MAX if it is absent. */
static uint64_t number_after(struct line line, const char *key)
{
    const char *found = find(line, key);

    return found ? strtoull(found + strlen(key), NULL, 10) : UINT64_MAX;
}

static bool lacks_examples(const struct skim *skim, uint32_t kernel)
{
    return index_map_get(&skim->kept, kernel) < skim->examples;
}

static bool is_example(struct skim *skim, uint32_t kernel, struct line line)
{
    if (!lacks_examples(skim, kernel) || !find(line, "\"out\":[[") || find(line, "\"late\":"))
        return false;
    ++*index_map_at(&skim->kept, kernel);
    return true;
}

/* Whether the next `count` operations can go. If so, they are counted. */
static bool skip_operations(struct skim *skim, const struct run *run, uint64_t count)
{
    uint64_t first = run->op_count + skim->skipped + 1;

    if (first > skim->wanted)
        return true;
    if (skim->wanted < first + count)
        return false;
    skim->skipped += count;
    return true;
}

static bool skips_direct(struct skim *skim, const struct decoder *decoder, struct line line)
{
    uint32_t kernel = index_map_get(&decoder->kernels, number_after(line, "\"kernel\":"));

    return !(kernel && is_example(skim, kernel - 1, line)) &&
           skip_operations(skim, decoder->run, 1);
}

static bool skips_replay(struct skim *skim, const struct decoder *decoder, struct line line)
{
    uint32_t found = index_map_get(&decoder->graphs, number_after(line, "\"graph\":"));
    uint64_t count = 0;

    if (!found)
        return false;
    const struct graph *graph = &decoder->run->graphs[found - 1];

    for (uint32_t node = 0; node < graph->node_count; node++) {
        const struct site *site = graph->sites[node];

        if (site && site->op.kind == OP_KERNEL && lacks_examples(skim, site->op.kernel))
            return false;
        count += site != NULL;
    }
    return skip_operations(skim, decoder->run, count);
}

static bool skips_node(struct skim *skim, const struct run *run, struct line line)
{
    const struct launch *launch = run->launch_count ? &run->launches[run->launch_count - 1] : NULL;
    const struct graph *graph = launch && launch->graph ? &run->graphs[launch->graph - 1] : NULL;
    uint64_t node = number_after(line, "\"node\":");

    if (!graph || node >= graph->node_count || !graph->sites[node])
        return false;
    const struct operation *op = &graph->sites[node]->op;
    uint64_t wanted = skim->wanted - skim->skipped - 1;

    return !(op->kind == OP_KERNEL && is_example(skim, op->kernel, line)) &&
           (wanted < launch->ops.begin || wanted >= launch->ops.end);
}

bool skim_skips(const char *text, size_t length, void *closure)
{
    const struct decoder *decoder = closure;
    struct skim *skim = decoder->skim;
    struct line line = {text, length};

    /* A line may hold several records. */
    if (decoder->fields.bad || find((struct line){text + 1, length - 1}, "{\"t\":"))
        return false;
    if (is_of_type(line, "{\"t\":\"ran\","))
        return skim->skips_launch || skips_node(skim, decoder->run, line);
    if (is_of_type(line, "{\"t\":\"around\",") || is_of_type(line, "{\"t\":\"time\","))
        return true;
    if (is_of_type(line, "{\"t\":\"op\","))
        return skips_direct(skim, decoder, line);
    if (is_of_type(line, "{\"t\":\"replay\","))
        return skim->skips_launch = skips_replay(skim, decoder, line);
    return false;
}
