#include "report/judge/sharing.h"

enum { TABLE_BYTES = 4096 }; /* that are searched for pointers */

bool region_is_shared(const struct pair *pair, uint32_t region)
{
    int counterpart = pair->counterpart[region];

    return op_region(pair->eager, region)->shared ||
           (counterpart != NO_REGION && op_region(pair->replay, (uint32_t)counterpart)->shared);
}

static bool is_table_of_shared_memory(const struct run *run, const struct op *op, uint32_t region)
{
    struct snapshot table = load_before(run, op, region);
    uint64_t size = table.form == SNAPSHOT_VALUES ? smaller(table.size, TABLE_BYTES) : 0;
    bool found = false;

    for (uint64_t at = 0; !found && at + sizeof(uint64_t) <= size; at += sizeof(uint64_t))
        found = process_shares_address(&run->process, load_bits(table.data, at, sizeof(uint64_t)));
    snapshot_free(&table);
    return found;
}

bool reaches_shared_memory(const struct run *run, const struct op *op)
{
    for (uint32_t r = 0; run->process.share_count && r < region_count(op); r++)
        if (has_bit(op->site->steady, r) &&
            (op_region(op, r)->shared ||
             (op_kind(op) == OP_KERNEL && !dtype_is_float(op_region(op, r)->dtype) &&
              is_table_of_shared_memory(run, op, r))))
            return true;
    return false;
}

bool is_sole_output(const struct pair *pair, uint32_t region)
{
    for (uint32_t r = 0; r < region_count(pair->eager); r++)
        if (has_bit(pair->eager->site->writes, r) != (r == region))
            return false;
    return true;
}

bool is_own_shared_write(const struct pair *pair, uint32_t region,
                         const struct comparison *comparison)
{
    struct span eager = pair->eager->seen[region].written;
    struct span replay = pair->replay->seen[pair->counterpart[region]].written;
    /* An element may keep some of its bytes. */
    uint64_t slack = dtype_size(comparison->dtype);

    if (op_region(pair->eager, region)->access == ACCESS_WRITE)
        return true;
    return dtype_is_float(comparison->dtype) && is_sole_output(pair, region) &&
           replay.begin < replay.end && replay.begin < eager.begin + slack &&
           replay.end + slack > eager.end;
}

bool is_peers_flag(struct runs runs, const struct difference *difference)
{
    return difference->comparison.doubt == DOUBT_CONCURRENT &&
           !dtype_is_float(difference->comparison.dtype) &&
           op_region(&runs.eager->ops[difference->op], difference->region)->shared;
}
