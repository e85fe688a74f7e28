#include "report/inspect/roles.h"

#include <stdlib.h>

#include "report/inspect/parameters.h"
#include "report/read/alloc.h"
#include "report/read/flow.h"

const char *const role_names[] = {"input", "output"};

/* Over the telling launches: by kernel, and by kernel and argument. */
struct tally {
    uint32_t *launches;
    struct index_map pointers;
    struct index_map changes;
};

static uint64_t argument_key(const struct op *op, uint32_t region, unsigned argument)
{
    return (uint64_t)op->site->op.kernel << 16 | op_region(op, region)->args[argument];
}

static bool made_change(const struct op *op, uint32_t region)
{
    return changed(&op->seen[region]) && !op->around && owns_change(op, region);
}

/* A late probe lists all that the kernel may have written. */
static bool is_telling(const struct run *run, const struct op *op)
{
    for (uint32_t r = 0;
         op_kind(op) == OP_KERNEL && !launch_of(run, op)->late && r < region_count(op); r++)
        if (made_change(op, r))
            return true;
    return false;
}

static void count_arguments(struct tally *tally, const struct op *op)
{
    for (uint32_t r = 0; r < region_count(op); r++)
        for (unsigned a = 0; a < op_region(op, r)->arg_count; a++) {
            ++*index_map_at(&tally->pointers, argument_key(op, r, a));
            *index_map_at(&tally->changes, argument_key(op, r, a)) += made_change(op, r);
        }
}

/* In place, an input has the output's pointer, and stack junk may too. The credit goes to the
 * argument whose memory changed most often. */
static void credit_change(const struct tally *tally, const struct op *op, uint32_t region,
                          struct habits *habits)
{
    uint32_t most = 0;

    for (unsigned a = 0; a < op_region(op, region)->arg_count; a++)
        most = larger(most, index_map_get(&tally->changes, argument_key(op, region, a)));
    for (unsigned a = 0; a < op_region(op, region)->arg_count; a++) {
        uint64_t key = argument_key(op, region, a);

        if (index_map_get(&tally->changes, key) == most &&
            index_map_get(&tally->pointers, key) == tally->launches[op->site->op.kernel]) {
            *index_map_at(&habits->written, key) = 1;
            return;
        }
    }
}

void habits_learn(const struct run *run, struct habits *habits)
{
    struct tally tally = {.launches = must_alloc(run->kernel_count, sizeof *tally.launches)};
    const struct op **telling = NULL;
    uint32_t count = 0;

    for (const struct op *op = run->ops; op < run->ops + run->op_count; op++)
        if (is_telling(run, op) && tally.launches[op->site->op.kernel] < TELLING_LAUNCHES) {
            tally.launches[op->site->op.kernel]++;
            count_arguments(&tally, op);
            *APPEND(telling, count) = op;
        }
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t r = 0; r < region_count(telling[i]); r++)
            if (made_change(telling[i], r))
                credit_change(&tally, telling[i], r, habits);
    index_map_free(&tally.pointers);
    index_map_free(&tally.changes);
    free(tally.launches);
    free(telling);
}

void habits_free(struct habits *habits)
{
    index_map_free(&habits->written);
}

static unsigned written_arguments(const struct habits *habits, const struct op *op, uint32_t region)
{
    unsigned count = 0;

    for (unsigned a = 0; a < op_region(op, region)->arg_count; a++)
        count += index_map_get(&habits->written, argument_key(op, region, a));
    return count;
}

uint64_t evident_outputs(const struct run *run, const struct habits *habits, const struct op *op)
{
    uint64_t habitual = 0;
    uint64_t changes = 0;

    /* A copy lists its target first, and a download what the host got. */
    if (op_kind(op) != OP_KERNEL)
        return region_count(op) > 0;
    for (uint32_t r = 0; r < region_count(op); r++) {
        const struct region *region = op_region(op, r);

        if (region->access == ACCESS_WRITE || region->write_only ||
            (region->access != ACCESS_READ && written_arguments(habits, op, r)))
            habitual |= UINT64_C(1) << r;
        changes |= (uint64_t)made_change(op, r) << r;
    }
    return habitual && launch_of(run, op)->late ? habitual : habitual | changes;
}

/* Stack junk lies inside structs, so a pointer that is a parameter of its own is real. */
static uint64_t lone_pointers(const struct run *run, const struct op *op)
{
    const struct layout *layout =
        op_kind(op) == OP_KERNEL ? &run->kernel_layouts[op->site->op.kernel] : NULL;
    uint64_t lone = layout ? 0 : UINT64_MAX;

    for (uint32_t i = 0; layout && i < layout->count; i++) {
        struct span place = layout->parameters[i];
        int region = region_at_argument(op, place.begin);

        if (region >= 0 && place.end - place.begin == sizeof(uint64_t))
            lone |= UINT64_C(1) << region;
    }
    return lone;
}

static uint64_t real_pointers(const struct run *run, const struct op *op)
{
    uint64_t real = op->site->steady | lone_pointers(run, op);

    /* A watch adds a region that the kernel was not given. */
    for (uint32_t r = 0; op_kind(op) == OP_KERNEL && r < region_count(op); r++)
        if (!op_region(op, r)->arg_count)
            real &= ~(UINT64_C(1) << r);
    return real;
}

/* Words in a struct that point further into an output's tensor see its change too. */
static uint64_t echoes_of_outputs(const struct run *run, const struct op *op, uint64_t outputs)
{
    uint64_t echoes = 0;

    for (uint32_t r = 0; r < region_count(op); r++)
        for (uint32_t outer = 0; outer < region_count(op); outer++)
            if (has_bit(outputs, r) && has_bit(outputs, outer) &&
                has_own_bounds(op_region(op, outer)) &&
                op_region(op, outer)->owner == op_region(op, r)->owner &&
                op_region(op, outer)->address < op_region(op, r)->address)
                echoes |= UINT64_C(1) << r;
    return echoes ? echoes & ~lone_pointers(run, op) : 0;
}

/* For a kernel that was never seen to change anything: the pointers that its name does not call
 * const, or else the memory that nothing wrote before. */
static uint64_t likely_outputs(const struct run *run, const struct op *op)
{
    struct parameters parameters = parameters_of(run, op);
    uint64_t candidates = real_pointers(run, op);
    uint64_t declared = 0;
    uint64_t fresh = 0;
    bool uses_const = false;

    for (uint32_t i = 0; i < parameters.count; i++) {
        const struct parameter *parameter = &parameters.items[i];
        int region = region_at_argument(op, parameter->place.begin);

        uses_const |= parameter_points_to_const(parameter);
        if (region >= 0 && parameter_is_pointer(parameter) && !parameter_points_to_const(parameter))
            declared |= UINT64_C(1) << region;
    }
    parameters_free(&parameters);
    for (uint32_t r = 0; r < region_count(op); r++) {
        if (op_region(op, r)->access == ACCESS_READ)
            candidates &= ~(UINT64_C(1) << r);
        if (op->seen[r].writer == NO_OP)
            fresh |= UINT64_C(1) << r;
    }
    if (declared && (uses_const || !(declared & fresh)))
        return declared & candidates;
    return (declared ? declared & fresh : fresh) & candidates;
}

/* An output is an input too if it is passed again, and already had content. Junk repeats a
 * pointer many times over. */
static bool is_read_as_well(const struct op *op, uint32_t region)
{
    enum { MOST_OPERANDS = 3 };
    const struct region *described = op_region(op, region);

    if (op_kind(op) != OP_KERNEL || described->access != ACCESS_UNKNOWN || described->write_only)
        return described->access == ACCESS_READ;
    return described->arg_count > 1 && described->arg_count <= MOST_OPERANDS &&
           op->seen[region].writer != NO_OP;
}

struct roles roles_of(const struct run *run, const struct habits *habits, const struct op *op)
{
    uint64_t outputs = evident_outputs(run, habits, op);
    uint64_t real = real_pointers(run, op);
    struct roles roles = {0};

    if (!outputs)
        outputs = likely_outputs(run, op);
    uint64_t echoes = echoes_of_outputs(run, op, outputs);

    for (uint32_t r = 0; r < region_count(op); r++) {
        if (has_bit(echoes, r))
            continue;
        if (has_bit(outputs, r))
            roles.regions[ROLE_OUTPUT][roles.counts[ROLE_OUTPUT]++] = (uint8_t)r;
        if (has_bit(outputs, r) ? is_read_as_well(op, r) : has_bit(real, r))
            roles.regions[ROLE_INPUT][roles.counts[ROLE_INPUT]++] = (uint8_t)r;
    }
    return roles;
}

int role_number(const struct roles *roles, enum role role, int region)
{
    for (uint32_t i = 0; i < roles->counts[role]; i++)
        if (roles->regions[role][i] == region)
            return (int)i;
    return -1;
}
