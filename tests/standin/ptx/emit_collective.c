/* Instructions that need other threads: each files a request, pauses, and reads the answer. */
#include "emit.h"

static void set_request(struct emitter *e, const char *field, const char *value)
{
    emit(e, "t->request.%s = %s; ", field, value ? value : reject(e));
}

static void pass_operand(struct emitter *e, const char *field, size_t index, const char *type)
{
    set_request(e, field, read_value(e, index, type_of(type)));
}

static void read_answer(struct emitter *e)
{
    const struct operand *destination = operand_at(e, 0);

    write_bits(e, pair_side(destination, 0), "t->request.result");
    write_bits(e, pair_side(destination, 1), "t->request.predicate");
}

/* The member mask is the last operand. */
static void wait_for_warp(struct emitter *e, const char *operation, size_t operand_count)
{
    if (!take(e, "sync"))
        reject(e);
    expect_operands(e, operand_count);
    set_request(e, "operation", operation);
    pass_operand(e, "members", operand_count - 1, "u32");
    emit_pause(e, "PTX_AT_WARP_OPERATION");
}

static void emit_shuffle(struct emitter *e)
{
    static const struct choice modes[] = {
        {"up", "PTX_SHUFFLE_UP"},
        {"down", "PTX_SHUFFLE_DOWN"},
        {"bfly", "PTX_SHUFFLE_BUTTERFLY"},
        {"idx", "PTX_SHUFFLE_INDEX"},
        {0},
    };

    pass_operand(e, "value", 1, "u32");
    pass_operand(e, "selector", 2, "u32");
    pass_operand(e, "clamp", 3, "u32");
    wait_for_warp(e, take_choice(e, modes), 5);
    read_answer(e);
}

static void emit_warp_reduction(struct emitter *e, const struct choice *modes, const char *type)
{
    pass_operand(e, "value", 1, type);
    wait_for_warp(e, take_choice(e, modes), 3);
    read_answer(e);
}

static void emit_activemask(struct emitter *e)
{
    set_request(e, "operation", "PTX_ACTIVE_MASK");
    set_request(e, "selector", code(e, "%u", e->routine->number << 16 | e->pause_count));
    emit_pause(e, "PTX_AT_WARP_OPERATION");
    read_answer(e);
}

static void emit_barrier(struct emitter *e)
{
    static const struct choice reductions[] = {
        {"popc", "PTX_SUM"}, {"and", "PTX_ALL"}, {"or", "PTX_ANY"}, {0}};
    size_t count = e->instruction->operand_count;
    bool reduces = take(e, "red");
    size_t number_index = reduces ? 1 : 0;

    take(e, "cta");
    take(e, "aligned");
    if (!reduces && !take(e, "sync"))
        reject(e);
    set_request(e, "operation", reduces ? take_choice(e, reductions) : "PTX_SYNC");
    pass_operand(e, "selector", number_index, "u32");
    if (count == (reduces ? 4 : 2))
        pass_operand(e, "members", number_index + 1, "u32");
    else
        set_request(e, "members", "0");
    if (reduces)
        pass_operand(e, "value", count - 1, "pred");
    emit_pause(e, "PTX_AT_BARRIER");
    if (reduces)
        read_answer(e);
}

bool emit_collective(struct emitter *e)
{
    static const struct choice votes[] = {
        {"all", "PTX_ALL"},
        {"any", "PTX_ANY"},
        {"uni", "PTX_UNIFORM"},
        {"ballot", "PTX_BALLOT"},
        {0},
    };
    static const struct choice matches[] = {
        {"any", "PTX_MATCH_ANY"}, {"all", "PTX_MATCH_ALL"}, {0}};
    static const struct choice reductions[] = {
        {"add", "PTX_SUM"},
        {"min", "PTX_MINIMUM"},
        {"max", "PTX_MAXIMUM"},
        {"and", "PTX_AND"},
        {"or", "PTX_OR"},
        {"xor", "PTX_XOR"},
        {0},
    };

    if (is_opcode(e, "shfl"))
        emit_shuffle(e);
    else if (is_opcode(e, "vote"))
        emit_warp_reduction(e, votes, "pred");
    else if (is_opcode(e, "match"))
        emit_warp_reduction(e, matches, e->types[0]->name);
    else if (is_opcode(e, "redux") && e->types[0]->kind != TYPE_FLOAT)
        emit_warp_reduction(e, reductions, e->types[0]->name);
    else if (is_opcode(e, "activemask"))
        emit_activemask(e);
    else if (is_opcode(e, "bar") && take(e, "warp"))
        wait_for_warp(e, "PTX_SYNC", 1);
    else if (is_opcode(e, "bar") || is_opcode(e, "barrier"))
        emit_barrier(e);
    else
        return false;
    return true;
}
