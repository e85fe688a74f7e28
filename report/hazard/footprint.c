#include "report/hazard/footprint.h"

#include <stdlib.h>

#include "report/read/alloc.h"

enum { WORD = 4, LAUNCHES_TRACED = 4, UNCHANGED_SHARE = 16 };

static uint64_t launch_key(const struct site *site)
{
    return position_key(position_key(site->op.kernel) + site->args) + site->op.grid[0];
}

struct footprints footprints_learn(const struct run *run, const struct uses *uses)
{
    struct footprints footprints = {.writers = must_alloc(run->owner_count, sizeof(uint32_t))};

    for (uint32_t i = 0; i < run->site_count; i++) {
        const struct site *site = run->sites[i];

        for (uint32_t r = 0; r < site->op.region_count; r++) {
            struct use use = use_of(uses, site, r);

            footprints.writers[site->op.regions[r].owner] +=
                use.writes || use.synchronises ||
                (!use.is_known && site->op.regions[r].access != ACCESS_READ);
        }
    }
    for (uint32_t i = run->op_count; i-- > 0;)
        if (!in_graph(&run->ops[i]) && run->ops[i].site->args && run->ops[i].probed)
            *index_map_at(&footprints.rehearsals, launch_key(run->ops[i].site)) = i + 1;
    return footprints;
}

void footprints_free(struct footprints *footprints)
{
    free(footprints->writers);
    index_map_free(&footprints->rehearsals);
}

/* A region's bytes before and after an operation; both are empty without values. */
struct change {
    struct snapshot before;
    struct snapshot after;
};

static void change_free(struct change *change)
{
    snapshot_free(&change->before);
    snapshot_free(&change->after);
    *change = (struct change){0};
}

static struct change change_of(const struct run *run, const struct op *op, uint32_t region)
{
    struct change change = {0};

    if (!changed(&op->seen[region]) || op->around || launch_of(run, op)->overlapped)
        return change;
    change = (struct change){load_before(run, op, region), load_after(run, op, region)};
    if (change.before.form != SNAPSHOT_VALUES || change.after.form != SNAPSHOT_VALUES)
        change_free(&change);
    return change;
}

static bool same_word(const struct snapshot *a, uint64_t in_a, const struct snapshot *b,
                      uint64_t in_b)
{
    return load_bits(a->data, in_a, WORD) == load_bits(b->data, in_b, WORD);
}

/* A probe also sees what other branches write meanwhile. So a word is not the node's if another
 * that may write there left the same value, or was not seen. */
static void yield_to_rival(const struct branches *branches, const struct node_use *access,
                           const struct node_use *rival, const struct op *op,
                           const struct change *change, uint8_t *mine)
{
    const struct op *theirs = op + (rival->op - access->op);
    const struct sighting *seen = &theirs->seen[rival->index];
    struct span common = span_common(region_span(access->region), rival->extent);

    if (common.begin >= common.end || (seen->before && !changed(seen)))
        return;
    struct snapshot after = load_after(branches->run, theirs, rival->index);

    for (uint64_t word = (common.begin - access->region->address) / WORD;
         word < change->after.size / WORD && access->region->address + word * WORD < common.end;
         word++) {
        uint64_t at = access->region->address + word * WORD - rival->region->address;

        mine[word] &= after.form == SNAPSHOT_VALUES && at < after.size && after.size - at >= WORD &&
                      !same_word(&change->after, word * WORD, &after, at);
    }
    snapshot_free(&after);
}

static void add_launch(const struct branches *branches, struct node_use *access,
                       const struct op *op)
{
    struct change change = change_of(branches->run, op, access->index);
    uint64_t words = change.after.size / WORD;

    if (!words) {
        change_free(&change);
        return;
    }
    uint8_t *mine = must_alloc(words, 1);

    for (uint64_t word = 0; word < words; word++)
        mine[word] = !same_word(&change.before, word * WORD, &change.after, word * WORD);
    for (uint32_t i = 0; in_graph(op) && i < branches->count; i++) {
        const struct node_use *rival = &branches->accesses[i];

        if ((rival->use.writes || rival->use.synchronises || !rival->use.is_known) &&
            rival->region->access != ACCESS_READ &&
            are_unordered(&branches->order, op->site->node, rival->op->site->node))
            yield_to_rival(branches, access, rival, op, &change, mine);
    }
    if (!access->written)
        access->written = must_alloc(access->region->size / WORD, 1);
    for (uint64_t word = 0; word < smaller(words, access->region->size / WORD); word++) {
        access->written_words += mine[word] && !access->written[word];
        access->written[word] |= mine[word];
        access->kept_data |=
            !access->written[word] && load_bits(change.after.data, word * WORD, WORD);
    }
    free(mine);
    change_free(&change);
}

/* A replay on a warm-up's data changes nothing, but the warm-up did. */
static void trace(const struct branches *branches, struct node_use *access)
{
    const struct run *run = branches->run;
    const struct op *op = access->op;
    uint32_t found = index_map_get(&branches->footprints->rehearsals, launch_key(op->site));
    const struct op *rehearsal = found ? &run->ops[found - 1] : NULL;
    int left = LAUNCHES_TRACED;

    if (access->traced)
        return;
    access->traced = true;
    if (rehearsal && access->index < region_count(rehearsal) &&
        op_region(rehearsal, access->index)->address == access->region->address &&
        changed_by_itself(rehearsal, access->index))
        add_launch(branches, access, rehearsal);
    for (; left && op && op->site == access->op->site;
         op = op->next_launch == NO_OP ? NULL : &run->ops[op->next_launch])
        if (changed(&op->seen[access->index])) {
            add_launch(branches, access, op);
            left--;
        }
}

static uint64_t words_written(const struct node_use *writer, struct span bytes)
{
    struct span common = span_common(region_span(writer->region), bytes);
    uint64_t count = 0;

    if (!writer->written || common.begin >= common.end)
        return 0;
    for (uint64_t word = (common.begin - writer->region->address) / WORD;
         word < writer->region->size / WORD && writer->region->address + word * WORD < common.end;
         word++)
        count += writer->written[word];
    return count;
}

/* What is in a new tensor can only be what its one writer puts there. */
static bool is_sole_writer(const struct branches *branches, const struct node_use *writer)
{
    return writer->region->captured && !writer->region->owner_offset &&
           branches->footprints->writers[writer->region->owner] == 1;
}

/* A thread for each element, or that count as an argument, and no smaller number that could be an
 * offset, a stride or a shorter count. */
static bool has_thread_per_element(const struct run *run, const struct node_use *writer)
{
    const struct operation *op = &writer->op->site->op;
    uint64_t elements =
        (writer->extent.end - writer->extent.begin) / dtype_size(writer->region->dtype);
    double threads = 1;
    struct snapshot arguments = values_load_arguments(run->values, writer->op->site->args);
    bool fits = arguments.form == SNAPSHOT_VALUES;
    bool counted = false;

    for (int axis = 0; axis < 3; axis++)
        threads *= (double)op->grid[axis] * op->block[axis];
    for (uint64_t at = 0; fits && at + WORD <= arguments.size; at += WORD) {
        uint64_t number = load_bits(arguments.data, at, WORD);
        bool in_pointer = false;

        for (uint32_t r = 0; r < op->region_count; r++)
            for (unsigned a = 0; a < op->regions[r].arg_count; a++)
                in_pointer |= at - op->regions[r].args[a] < sizeof(uint64_t);
        fits = in_pointer || number == 0 || number >= elements;
        counted |= !in_pointer && number == elements;
    }
    snapshot_free(&arguments);
    return fits && (counted ? threads >= (double)elements : threads == (double)elements);
}

/* The bytes that it writes for certain where no probe says. */
static struct span declared_span(const struct branches *branches, const struct node_use *writer)
{
    if (op_kind(writer->op) != OP_KERNEL)
        return writer->region->access == ACCESS_WRITE ? writer->extent : (struct span){0, 0};
    if (is_sole_writer(branches, writer) || (!writer->written_words && !writer->use.synchronises &&
                                             has_thread_per_element(branches->run, writer)))
        return writer->extent;
    return (struct span){0, 0};
}

bool writes_some(const struct branches *branches, struct node_use *writer, struct span bytes)
{
    trace(branches, writer);
    struct span common = span_common(declared_span(branches, writer), bytes);

    return common.begin < common.end || words_written(writer, bytes);
}

/* A word that is stored may be the one that was there. */
bool writes_all(const struct branches *branches, struct node_use *writer, struct span bytes)
{
    trace(branches, writer);
    struct span declared = declared_span(branches, writer);
    uint64_t words = (bytes.end - bytes.begin + WORD - 1) / WORD;

    return (declared.begin <= bytes.begin && bytes.end <= declared.end) ||
           (words && words_written(writer, bytes) >= words - words / UNCHANGED_SHARE);
}

bool writes_all_but_zeros(const struct branches *branches, struct node_use *writer,
                          struct span bytes)
{
    trace(branches, writer);
    return op_kind(writer->op) == OP_KERNEL && !writer->kept_data && !writer->use.synchronises &&
           writer->extent.begin <= bytes.begin && bytes.end <= writer->extent.end &&
           words_written(writer, bytes) && has_thread_per_element(branches->run, writer);
}

bool write_same_word(const struct branches *branches, struct node_use *a, struct node_use *b)
{
    trace(branches, a);
    trace(branches, b);
    for (uint64_t word = 0; a->written && b->written && word < a->region->size / WORD; word++) {
        uint64_t at = a->region->address + word * WORD - b->region->address;

        if (a->written[word] && at % WORD == 0 && at / WORD < b->region->size / WORD &&
            b->written[at / WORD])
            return true;
    }
    return false;
}
