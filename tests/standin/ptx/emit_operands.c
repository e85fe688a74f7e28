/* Operands as C expressions. */
#include "emit.h"

#include <inttypes.h>

static const struct choice special_registers[] = {
    {"%tid.x", "t->thread_id[0]"},
    {"%tid.y", "t->thread_id[1]"},
    {"%tid.z", "t->thread_id[2]"},
    {"%ctaid.x", "t->block_id[0]"},
    {"%ctaid.y", "t->block_id[1]"},
    {"%ctaid.z", "t->block_id[2]"},
    {"%ntid.x", "t->grid->block_size[0]"},
    {"%ntid.y", "t->grid->block_size[1]"},
    {"%ntid.z", "t->grid->block_size[2]"},
    {"%nctaid.x", "t->grid->block_count[0]"},
    {"%nctaid.y", "t->grid->block_count[1]"},
    {"%nctaid.z", "t->grid->block_count[2]"},
    {"%laneid", "(t->rank % 32)"},
    {"%warpid", "(t->rank / 32)"},
    {"%lanemask_eq", "(1u << t->rank % 32)"},
    {"%lanemask_lt", "((1u << t->rank % 32) - 1)"},
    {"%lanemask_le", "((2u << t->rank % 32) - 1)"},
    {"%lanemask_ge", "(~0u << t->rank % 32)"},
    {"%lanemask_gt", "(~1u << t->rank % 32)"},
    {"%smid", "0"},
    {"%dynamic_smem_size", "t->grid->dynamic_shared_bytes"},
    {"%total_smem_size", "t->grid->shared_bytes"},
    {"%clock", "host->nanoseconds()"},
    {"%clock64", "host->nanoseconds()"},
    {"%globaltimer", "host->nanoseconds()"},
    {"%globaltimer_lo", "host->nanoseconds()"},
    {"%globaltimer_hi", "(host->nanoseconds() >> 32)"},
    {"WARP_SZ", "32"},
    {0},
};

const struct type *type_of(const char *name)
{
    return type_named(name_of(name));
}

const struct operand *operand_at(struct emitter *e, size_t index)
{
    static const struct operand missing = {.kind = OPERAND_NONE};

    if (index < e->instruction->operand_count)
        return &e->instruction->operands[index];
    reject(e);
    return &missing;
}

const struct operand *pair_side(const struct operand *operand, size_t side)
{
    static const struct operand sink = {.kind = OPERAND_SINK};

    if (operand->kind == OPERAND_PAIR)
        return &operand->items[side];
    return side == 0 ? operand : &sink;
}

static void note_use(struct emitter *e, uint32_t index, bool needs_old_value)
{
    struct register_use *use = &e->registers[index];

    if (use->stretch == 0) {
        use->stretch = e->stretch;
        use->is_read_first = needs_old_value;
    }
    if (use->is_read_first || use->stretch != e->stretch)
        use->outlives_stretch = true;
}

static const char *special_register(struct emitter *e, struct name name)
{
    for (const struct choice *known = special_registers; known->modifier; known++) {
        if (name_is(name, known->modifier))
            return known->meaning;
    }
    e->rejected_name = name;
    return reject(e);
}

/* Only the variables that a kernel mentions take up shared memory or device memory. */
static void place_variable(struct unit *unit, struct variable *variable)
{
    struct translation *out = unit->translation;

    variable->is_placed = true;
    if (variable->space == SPACE_GLOBAL) {
        out->variables = arena_grow(unit->lasting_arena, (void *)out->variables,
                                    out->variable_count, sizeof(struct symbol *));
        variable->place = out->variable_count++;
        out->variables[variable->place] = variable->symbol;
    } else if (variable->size > 0) {
        variable->place = align_up(unit->shared_bytes, variable->alignment);
        unit->shared_bytes = variable->place + variable->size;
    } else if (variable->alignment > unit->dynamic_shared_alignment) {
        unit->dynamic_shared_alignment = variable->alignment;
    }
}

static const char *variable_address(struct emitter *e, struct variable *variable)
{
    if (!variable->is_placed)
        place_variable(e->unit, variable);
    if (variable->space == SPACE_GLOBAL)
        return code(e, "t->grid->variables[%" PRIu64 "]", variable->place);
    if (variable->space == SPACE_LOCAL)
        return code(e, "(stack + %" PRIu64 ")", variable->place);
    if (variable->space == SPACE_SHARED && variable->size == 0)
        return "DYNAMIC_SHARED_START";
    return code(e, "%" PRIu64, variable->place);
}

static const char *read_base(struct emitter *e, const struct operand *operand,
                             const struct type *type)
{
    switch (operand->kind) {
    case OPERAND_REGISTER:
        note_use(e, operand->index, true);
        return code(e, "r%" PRIu32, operand->index);
    case OPERAND_NUMBER:
        return code(e, "%#" PRIx64 "u", number_bits(operand->token, type));
    case OPERAND_SPECIAL:
        return special_register(e, operand->token.text);
    case OPERAND_VARIABLE:
        return variable_address(e, operand->variable);
    default:
        return reject(e);
    }
}

const char *read_bits(struct emitter *e, const struct operand *operand, const struct type *type)
{
    const char *bits = read_base(e, operand, type);

    if (operand->offset != 0)
        bits = code(e, "(%s + %#" PRIx64 "ul)", bits, operand->offset);
    return operand->is_negated ? code(e, "!%s", bits) : bits;
}

static bool is_real(const struct type *type)
{
    return type->kind & (TYPE_FLOAT | TYPE_HALF | TYPE_STORAGE);
}

static const char *flushed(struct emitter *e, const char *bits, const struct type *type, bool flush)
{
    if (!flush || !(type->kind & (TYPE_FLOAT | TYPE_HALF)))
        return bits;
    return code(e, "flush_%s(%s)", type->scalar, bits);
}

const char *decode(struct emitter *e, const char *bits, const struct type *type, unsigned lane,
                   bool flush)
{
    if (lane > 0)
        bits = code(e, "(%s >> %u)", bits, lane * type->bits);
    if (!is_real(type))
        return code(e, "(%s)%s", type->scalar, bits);
    return code(e, "decode_%s(%s)", type->scalar, flushed(e, bits, type, flush));
}

const char *encode(struct emitter *e, const char *value, const struct type *type, bool flush)
{
    if (!is_real(type))
        return code(e, "(%s)(%s)", type->scalar, value);
    return flushed(e, code(e, "encode_%s(%s)", type->scalar, value), type, flush);
}

const char *read_value(struct emitter *e, size_t index, const struct type *type)
{
    return decode(e, read_bits(e, operand_at(e, index), type), type, 0, false);
}

const char *join_lanes(struct emitter *e, const char *const lanes[2], const struct type *type)
{
    if (type->lanes == 1)
        return lanes[0];
    return code(e, "((u%u)%s | (u64)(u%u)%s << %u)", type->bits, lanes[0], type->bits, lanes[1],
                type->bits);
}

void write_bits(struct emitter *e, const struct operand *operand, const char *bits)
{
    if (operand->kind == OPERAND_REGISTER) {
        note_use(e, operand->index, e->instruction->guard != NULL);
        emit(e, "r%" PRIu32 " = %s; ", operand->index, bits);
    } else if (operand->kind != OPERAND_SINK) {
        reject(e);
    }
}
