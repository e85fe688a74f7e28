/* report/hazard/freed.c: a node uses memory that was freed or unmapped after the node was made. */
#include <stdlib.h>

#include "report/hazard/rules.h"
#include "report/hazard/words.h"
#include "report/read/alloc.h"
#include "report/read/graphs.h"

/* The releases of memory, by address. */
struct entry {
    const struct release *release;
    uint64_t reach; /* the highest end up to this one */
};

struct ledger {
    struct entry *entries;
    uint32_t count;
};

static int by_address(const void *left, const void *right)
{
    return order_of(((const struct entry *)left)->release->bytes.begin,
                    ((const struct entry *)right)->release->bytes.begin);
}

static struct ledger ledger_of(const struct releases *releases)
{
    struct ledger ledger = {0};

    for (uint32_t i = 0; i < releases->count; i++)
        if (!is_empty(releases->items[i].bytes))
            APPEND(ledger.entries, ledger.count)->release = &releases->items[i];
    if (ledger.count)
        qsort(ledger.entries, ledger.count, sizeof *ledger.entries, by_address);
    for (uint32_t i = 0; i < ledger.count; i++)
        ledger.entries[i].reach =
            larger(i ? ledger.entries[i - 1].reach : 0, ledger.entries[i].release->bytes.end);
    return ledger;
}

static uint32_t count_starting_by(const struct ledger *ledger, uint64_t address)
{
    uint32_t low = 0;

    for (uint32_t high = ledger->count; low < high;) {
        uint32_t middle = low + (high - low) / 2;

        if (ledger->entries[middle].release->bytes.begin <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void report(struct survey *survey, const struct site *site, uint32_t index,
                   const struct release *release)
{
    static const struct {
        const char *fate;
        const char *advice;
    } texts[] = {
        [RELEASE_ALLOCATION] = {"was freed",
                                "Keep the buffer for as long as the graph is launched. If it must "
                                "move, update the graph or capture it again."},
        [RELEASE_MAPPING] = {"was unmapped", "Map the range again before the launch."},
        [RELEASE_BLOCK] =
            {"went back to PyTorch's allocator",
             "Keep a reference to the tensor for as long as the graph is replayed, "
             "and change it in place. The next tensor of its size may get its memory."},
        [RELEASE_VARIABLE] = {"was unloaded with its module",
                              "Keep the module loaded for as long as the graph is launched."},
    };
    const struct region *region = &site->op.regions[index];
    struct use use = use_of(&survey->uses, site, index);
    struct exposure exposure = {
        .kind = release->kind == RELEASE_VARIABLE ? HAZARD_DESTROYED : HAZARD_FREED,
        .release = release,
        .graph = site->graph - 1,
        .site = site,
        .doubt = is_sure(use) ? NULL : UNPROVEN_POINTER,
    };
    struct graph_hazard *hazard = use.is_plausible ? hazard_expose(survey, exposure) : NULL;

    if (!hazard)
        return;
    hazard->bytes = release->kind == RELEASE_BLOCK
                        ? release->bytes
                        : graph_extent(&survey->run->graphs[site->graph - 1], region);
    hazard_explain(hazard,
                   must_format("It %s %s that %s %s.", use_words(use), region_words(region).text,
                               texts[release->kind].fate, release_words(survey->run, release).text),
                   texts[release->kind].advice);
}

/* A range can be mapped again, and so be lost many times. Anything else is lost once. */
static void check_region(struct survey *survey, const struct ledger *ledger,
                         const struct site *site, uint32_t index)
{
    const struct region *region = &site->op.regions[index];
    uint32_t owner = survey->run->owner_ids[region->owner];
    const struct release *first = NULL;

    for (uint32_t i = count_starting_by(ledger, region->address);
         owner && i-- > 0 && ledger->entries[i].reach > region->address;) {
        const struct release *release = ledger->entries[i].release;

        if (release->bytes.end <= region->address ||
            (release->kind == RELEASE_BLOCK ? owner != release->owner : owner > release->owner))
            continue;
        if (release->kind == RELEASE_MAPPING)
            report(survey, site, index, release);
        else if (!first || release < first)
            first = release;
    }
    if (first)
        report(survey, site, index, first);
}

void find_freed_memory(struct survey *survey)
{
    const struct run *run = survey->run;
    struct ledger ledger = ledger_of(&run->releases);

    for (uint32_t i = 0; ledger.count && i < run->site_count; i++)
        for (uint32_t r = 0; run->sites[i]->graph && r < run->sites[i]->op.region_count; r++)
            check_region(survey, &ledger, run->sites[i], r);
    free(ledger.entries);
}
