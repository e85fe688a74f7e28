#include "shim/rest.h"

#include <stdlib.h>
#include <string.h>

#include "report/snapshot.h"
#include "shim/recorder.h"
#include "shim/settings.h"

enum { MAX_CANDIDATES = 1 << 13, PERIODS_REMEMBERED = 2 };

/* What a kernel was seen to do through one word of its arguments. Most kernels come without PTX. */
enum habit { HABIT_UNKNOWN, HABIT_READS, HABIT_WRITES };

struct candidate {
    struct range range;
    uint64_t reach; /* the highest end among it and those before it, as windows overlap */
    uint64_t hash;
    uint64_t step;        /* in which it was last seen or woken */
    uint64_t quiet_steps; /* in a row, that found this hash */
    uint32_t owner;
};

/* By address, then by size. */
static struct candidate candidates[MAX_CANDIDATES];
static uint32_t candidate_count;
static uint64_t epoch;
static uint64_t forgotten_at;

static bool is_resting(const struct candidate *candidate)
{
    return candidate->quiet_steps >= settings.recheck;
}

/* The index of the first candidate that does not sort before the range. */
static uint32_t place_for(struct range range)
{
    uint32_t low = 0;

    for (uint32_t high = candidate_count; low < high;) {
        uint32_t middle = (low + high) / 2;
        struct range other = candidates[middle].range;

        if (other.base < range.base || (other.base == range.base && other.size < range.size))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct candidate *find(const struct region *region)
{
    struct candidate *found = &candidates[place_for((struct range){region->address, region->size})];

    return found < candidates + candidate_count && found->range.base == region->address &&
                   found->range.size == region->size
               ? found
               : NULL;
}

static void update_reach(uint32_t from)
{
    for (uint32_t i = from; i < candidate_count; i++)
        candidates[i].reach =
            larger(range_end(candidates[i].range), i ? candidates[i - 1].reach : 0);
}

static struct candidate *add(const struct region *region)
{
    struct range range = {region->address, region->size};
    uint32_t place = place_for(range);

    if (candidate_count == MAX_CANDIDATES)
        return NULL;
    memmove(&candidates[place + 1], &candidates[place],
            (candidate_count++ - place) * sizeof *candidates);
    candidates[place] = (struct candidate){.range = range};
    update_reach(place);
    return &candidates[place];
}

/* Memory that is gone makes room. And a region that is never used in a step of recheck comes back,
 * so that nothing rests for ever. */
static void forget_unseen(uint64_t step)
{
    uint64_t kept_from = forgotten_at;
    uint32_t kept = 0;

    if (step < forgotten_at ||
        (step - forgotten_at) / PERIODS_REMEMBERED / settings.every < settings.recheck)
        return;
    for (uint32_t i = 0; i < candidate_count; i++)
        if (candidates[i].step >= kept_from)
            candidates[kept++] = candidates[i];
        else
            epoch += is_resting(&candidates[i]);
    candidate_count = kept;
    update_reach(0);
    forgotten_at = step;
}

static void wake(struct candidate *candidate, uint64_t step)
{
    epoch += is_resting(candidate);
    candidate->quiet_steps = 0;
    candidate->step = larger(candidate->step, step);
}

/* A store in the code outweighs any number of steps in which it changed nothing. */
static bool word_only_reads(const struct kernel *kernel, uint32_t word)
{
    return kernel->habits[word] == HABIT_READS &&
           !(kernel->uses && kernel->uses[word].proven & (MAY_WRITE | SYNCHRONISES));
}

static bool only_reads(const struct work *work, const struct region *region)
{
    bool reads = work->kernel && region->arg_count && !region->write_only;

    for (unsigned i = 0; reads && i < region->arg_count; i++)
        reads = word_only_reads(work->kernel, region->args[i] / ARGUMENT_WORD);
    return reads || region->access == ACCESS_READ;
}

/* Memory that the host or another process can write may change with no operation. */
static bool may_rest(const struct work *work, const struct region *region)
{
    return region->size >= RESTS_FROM && work->kernel && !region->host_visible && !region->shared &&
           only_reads(work, region);
}

void rest_wake_outputs(const struct work *work, uint64_t step)
{
    for (uint32_t r = 0; candidate_count && r < work->op.region_count; r++) {
        const struct region *region = &work->op.regions[r];

        if (only_reads(work, region))
            continue;
        for (uint32_t i = place_for((struct range){region->address + region->size, 0});
             i-- > 0 && candidates[i].reach > region->address;)
            if (range_end(candidates[i].range) > region->address)
                wake(&candidates[i], step);
    }
}

bool rest_covers(const struct work *work, const struct region *region)
{
    const struct candidate *candidate = may_rest(work, region) ? find(region) : NULL;

    return candidate && candidate->owner == region->owner && is_resting(candidate);
}

uint64_t rest_epoch(void)
{
    return epoch;
}

static enum habit habit_shown(const struct observation *seen)
{
    if (seen->before.form == SNAPSHOT_NONE || seen->after.form == SNAPSHOT_NONE)
        return HABIT_UNKNOWN;
    return memcmp(seen->before.data, seen->after.data, snapshot_bytes(&seen->after)) ? HABIT_WRITES
                                                                                     : HABIT_READS;
}

/* One write settles it for good, since an output that a stale replay leaves as it was must stay. */
static void learn(const struct kernel *kernel, const struct region *region, enum habit shown)
{
    for (unsigned i = 0; i < region->arg_count; i++) {
        uint8_t *habit = &kernel->habits[region->args[i] / ARGUMENT_WORD];

        epoch += candidate_count && shown > *habit;
        *habit = (uint8_t)larger(*habit, shown);
    }
}

static void note_content(const struct region *region, uint64_t hash, uint64_t step)
{
    struct candidate *candidate = find(region);

    if (!candidate)
        candidate = add(region);
    if (!candidate || candidate->step >= step)
        return;
    if (candidate->hash != hash || candidate->owner != region->owner)
        wake(candidate, step);
    candidate->hash = hash;
    candidate->owner = region->owner;
    candidate->step = step;
    epoch += ++candidate->quiet_steps == settings.recheck;
}

/* A step's first look counts, so an input that has just been written is not even hashed. */
static bool wants_content(const struct work *work, const struct region *region, uint64_t step)
{
    const struct candidate *candidate = find(region);

    return may_rest(work, region) && (!candidate || candidate->step < step);
}

void rest_observe(const struct work *work, const struct observation *observations, uint64_t step)
{
    const struct operation *op = &work->op;
    enum habit shown[MAX_REGIONS];
    uint64_t wanted = 0;

    if (settings.recheck == 1)
        return;
    for (uint32_t r = 0; r < op->region_count; r++)
        shown[r] = habit_shown(&observations[r]);
    recorder_lock();
    forget_unseen(step);
    for (uint32_t r = 0; work->kernel && r < op->region_count; r++)
        learn(work->kernel, &op->regions[r], shown[r]);
    rest_wake_outputs(work, step);
    for (uint32_t r = 0; r < op->region_count; r++)
        if (observations[r].before.form != SNAPSHOT_NONE &&
            wants_content(work, &op->regions[r], step))
            wanted |= UINT64_C(1) << r;
    recorder_unlock();

    for (uint32_t r = 0; r < op->region_count; r++) {
        if (!(wanted >> r & 1))
            continue;
        uint64_t hash = snapshot_hash(&observations[r].before);

        recorder_lock();
        note_content(&op->regions[r], hash, step);
        recorder_unlock();
    }
}
