#include "report/hazard/uses.h"

#include "report/read/flow.h"

static uint64_t site_key(const struct site *site, uint32_t region)
{
    return position_key((uintptr_t)site) + region;
}

static uint64_t argument_key(const struct site *site, uint16_t offset)
{
    return (uint64_t)site->op.kernel << 16 | offset;
}

bool changed_by_itself(const struct op *op, uint32_t region)
{
    const struct sighting *seen = &op->seen[region];

    return changed(seen) && seen->before && !op->around && !seen->contested &&
           !seen->foreign_from && !op_region(op, region)->shared &&
           !is_added_by_watch(op, region) && owns_change(op, region);
}

struct uses uses_learn(const struct run *run)
{
    struct uses uses = {0};

    for (const struct op *op = run->ops; op < run->ops + run->op_count; op++)
        for (uint32_t r = 0; op_kind(op) == OP_KERNEL && r < region_count(op); r++) {
            const struct region *region = op_region(op, r);

            /* Junk is not steady, and the host may write what it can see. */
            if (!has_bit(op->site->steady, r) || region->host_visible || !changed_by_itself(op, r))
                continue;
            if (in_graph(op) || op->beside_capture)
                *index_map_at(&uses.sites, site_key(op->site, r)) = 1;
            if (region->arg_count == 1)
                *index_map_at(&uses.arguments, argument_key(op->site, region->args[0])) = 1;
        }
    return uses;
}

void uses_free(struct uses *uses)
{
    index_map_free(&uses->sites);
    index_map_free(&uses->arguments);
}

static bool was_seen_to_write(const struct uses *uses, const struct site *site, uint32_t index)
{
    const struct region *region = &site->op.regions[index];
    bool seen = index_map_get(&uses->sites, site_key(site, index));

    for (unsigned a = 0; !seen && a < region->arg_count; a++)
        seen = index_map_get(&uses->arguments, argument_key(site, region->args[a]));
    return seen;
}

struct use use_of(const struct uses *uses, const struct site *site, uint32_t region)
{
    if (site->op.kind != OP_KERNEL) {
        bool is_target = region == 0 && site->op.kind != OP_DOWNLOAD;

        return (struct use){!is_target, is_target, false, true, true};
    }
    struct use use = {
        .reads = has_bit(site->code_reads, region),
        .writes = has_bit(site->code_writes, region),
        .synchronises = has_bit(site->code_synchronises, region),
    };

    use.is_known = is_sure(use);
    use.is_plausible =
        use.is_known || (has_bit(site->steady, region) && site->op.regions[region].arg_count);
    if (!use.is_known)
        use.writes = was_seen_to_write(uses, site, region);
    return use;
}

struct span certain_span(const struct op *op, uint32_t region)
{
    struct span span = region_span(op_region(op, region));

    if (!has_own_bounds(op_region(op, region)))
        span.end = span.begin + (changed_by_itself(op, region) ? op->seen[region].written.end : 1);
    return span;
}
