#include "signatures/ptx/meaning.h"

#include "signatures/ptx/typing.h"

enum effect {
    NOTHING, /* to any value that could be a pointer */
    RESULT,  /* its result is too little of its operands to be one */
    MOVE,
    SELECT,
    ADD,
    SUM,
    MASK,
    MIX,
    CONVERT,
    RAISE,
    SHIFT_LEFT,
    MULTIPLY,
    CONVERT_ADDRESS,
    LOAD,
    STORE,
    ATOMIC,
    REDUCE,
    PREFETCH,
    COPY_ASYNC,
    SHARED_ONLY,
};

/* In order of name. */
static const struct opcode {
    const char *name;
    enum effect effect;
    enum evidence evidence;
} opcodes[] = {
    {"abs", MIX, EVIDENCE_SUM},
    {"activemask", RESULT, EVIDENCE_BITS},
    {"add", ADD, EVIDENCE_SUM},
    {"addc", SUM, EVIDENCE_BITS},
    {"and", MASK, EVIDENCE_BITS},
    {"atom", ATOMIC, EVIDENCE_SUM},
    {"bar", NOTHING, EVIDENCE_BITS},
    {"barrier", NOTHING, EVIDENCE_BITS},
    {"bfe", MIX, EVIDENCE_BITS},
    {"bfi", RAISE, EVIDENCE_BITS},
    {"bfind", RESULT, EVIDENCE_BITS},
    {"bra", NOTHING, EVIDENCE_NONE},
    {"brev", RAISE, EVIDENCE_BITS},
    {"brkpt", NOTHING, EVIDENCE_NONE},
    {"brx", NOTHING, EVIDENCE_NONE},
    {"clz", RESULT, EVIDENCE_BITS},
    {"copysign", MIX, EVIDENCE_SUM},
    {"cos", MIX, EVIDENCE_SUM},
    {"cp", COPY_ASYNC, EVIDENCE_NONE},
    {"cvt", CONVERT, EVIDENCE_CONVERSION},
    {"cvta", CONVERT_ADDRESS, EVIDENCE_BITS},
    {"div", MIX, EVIDENCE_PRODUCT},
    {"dp2a", MIX, EVIDENCE_BITS},
    {"dp4a", MIX, EVIDENCE_BITS},
    {"elect", RESULT, EVIDENCE_BITS},
    {"ex2", MIX, EVIDENCE_SUM},
    {"exit", NOTHING, EVIDENCE_NONE},
    {"fence", NOTHING, EVIDENCE_NONE},
    {"fma", MIX, EVIDENCE_SUM},
    {"griddepcontrol", NOTHING, EVIDENCE_NONE},
    {"isspacep", RESULT, EVIDENCE_BITS},
    {"ld", LOAD, EVIDENCE_NONE},
    {"ldmatrix", LOAD, EVIDENCE_BITS},
    {"ldu", LOAD, EVIDENCE_NONE},
    {"lg2", MIX, EVIDENCE_SUM},
    {"lop3", SUM, EVIDENCE_BITS},
    {"mad", MULTIPLY, EVIDENCE_PRODUCT},
    {"mad24", MIX, EVIDENCE_BITS},
    {"madc", MULTIPLY, EVIDENCE_BITS},
    {"match", RESULT, EVIDENCE_BITS},
    {"max", SUM, EVIDENCE_SUM},
    {"mbarrier", SHARED_ONLY, EVIDENCE_BITS},
    {"membar", NOTHING, EVIDENCE_NONE},
    {"min", SUM, EVIDENCE_SUM},
    {"mma", RESULT, EVIDENCE_BITS},
    {"mov", MOVE, EVIDENCE_COPY},
    {"movmatrix", MIX, EVIDENCE_BITS},
    {"mul", MULTIPLY, EVIDENCE_PRODUCT},
    {"mul24", MIX, EVIDENCE_BITS},
    {"nanosleep", NOTHING, EVIDENCE_NONE},
    {"neg", MIX, EVIDENCE_SUM},
    {"not", MIX, EVIDENCE_BITS},
    {"or", SUM, EVIDENCE_BITS},
    {"popc", RESULT, EVIDENCE_BITS},
    {"prefetch", PREFETCH, EVIDENCE_NONE},
    {"prefetchu", PREFETCH, EVIDENCE_NONE},
    {"prmt", SUM, EVIDENCE_BITS},
    {"rcp", MIX, EVIDENCE_SUM},
    {"red", REDUCE, EVIDENCE_SUM},
    {"redux", SUM, EVIDENCE_BITS},
    {"rem", MIX, EVIDENCE_PRODUCT},
    {"ret", NOTHING, EVIDENCE_NONE},
    {"rsqrt", MIX, EVIDENCE_SUM},
    {"selp", SELECT, EVIDENCE_COPY},
    {"set", RESULT, EVIDENCE_BITS},
    {"setmaxnreg", NOTHING, EVIDENCE_NONE},
    {"setp", RESULT, EVIDENCE_COMPARISON},
    {"shf", MIX, EVIDENCE_BITS},
    {"shfl", SUM, EVIDENCE_BITS},
    {"shl", SHIFT_LEFT, EVIDENCE_BITS},
    {"shr", MIX, EVIDENCE_BITS},
    {"sin", MIX, EVIDENCE_SUM},
    {"sqrt", MIX, EVIDENCE_SUM},
    {"st", STORE, EVIDENCE_NONE},
    {"stmatrix", STORE, EVIDENCE_BITS},
    {"sub", SUM, EVIDENCE_SUM},
    {"subc", SUM, EVIDENCE_BITS},
    {"tanh", MIX, EVIDENCE_SUM},
    {"testp", RESULT, EVIDENCE_COMPARISON},
    {"trap", NOTHING, EVIDENCE_NONE},
    {"vote", RESULT, EVIDENCE_BITS},
    {"xor", SUM, EVIDENCE_BITS},
};

/* A mask below this leaves only an alignment. A factor from this on may be putting bytes in place.
 */
enum { LARGEST_ALIGNMENT = 4096, BYTE_BITS = 8, HALF_BITS = 32, BYTE_FACTOR = 1 << BYTE_BITS };

static int compare_opcode(const void *key, const void *item)
{
    const struct token *token = key;
    const char *name = ((const struct opcode *)item)->name;
    int order = strncmp(token->text, name, token->length);

    return order ? order : -(name[token->length] != '\0');
}

static bool has_address(const struct instruction *instruction)
{
    for (uint32_t i = 0; i < instruction->operand_count; i++)
        if (instruction->operands[i].bracket == '[')
            return true;
    return false;
}

void meaning_add_unknown(struct flow *flow, const struct instruction *instruction)
{
    for (uint32_t i = 0; i < instruction->term_count; i++) {
        flow_escape(flow, instruction->terms[i]);
        flow_define_foreign(flow, instruction->terms[i]);
    }
    typing_observe(flow, instruction, EVIDENCE_BITS);
}

static void define_results(struct flow *flow, const struct operand *results)
{
    for (uint32_t i = 0; i < results->count; i++)
        flow_define(flow, results->terms[i]);
}

static void carry(struct flow *flow, const struct instruction *instruction, uint32_t source,
                  enum carry how, int64_t constant)
{
    const struct operand *results = &instruction->operands[0];
    const struct operand *from = &instruction->operands[source];

    if (how == CARRY_COPY && (!from->is_simple || constant != (int32_t)constant))
        how = CARRY_SUM;
    for (uint32_t r = 0; r < results->count; r++)
        for (uint32_t t = 0; t < from->count; t++)
            flow_carry(flow, from->terms[t], results->terms[r], how, (int32_t)constant);
}

static void carry_all(struct flow *flow, const struct instruction *instruction, enum carry how)
{
    for (uint32_t i = 1; i < instruction->operand_count; i++)
        carry(flow, instruction, i, how, instruction->operands[i].constant);
}

/* Whether the second source is an integer in this range. */
static bool has_constant(const struct instruction *instruction, int64_t least, int64_t end)
{
    const struct operand *operand = &instruction->operands[2];

    return instruction->operand_count > 2 && operand_is_integer(operand) &&
           operand->constant >= least && operand->constant < end;
}

static bool has_long_result(const struct instruction *instruction)
{
    return instruction->is_wide || instruction->types[0].bytes >= ARGUMENT_WORD;
}

/* A double can hold a pointer's value. Arithmetic in a shorter float cannot. */
static bool is_short_float(const struct instruction *instruction)
{
    return instruction->types[0].kind == 'f' && instruction->types[0].dtype != DTYPE_FLOAT64;
}

static void add_product(struct flow *flow, const struct instruction *instruction)
{
    bool raises = false;

    for (uint32_t i = 1; i < instruction->operand_count && i < 3; i++) {
        uint64_t factor = (uint64_t)instruction->operands[i].constant;

        raises |= has_long_result(instruction) && factor >= BYTE_FACTOR && !(factor & (factor - 1));
    }
    for (uint32_t i = 1; i < instruction->operand_count; i++)
        carry(flow, instruction, i, i == 3 ? CARRY_SUM : raises ? CARRY_RAISED : CARRY_MIXED, 0);
}

static void add_move(struct flow *flow, const struct instruction *instruction)
{
    bool packs = instruction->operands[1].bracket == '{' && has_long_result(instruction);

    if (packs || instruction->operands[0].bracket)
        carry_all(flow, instruction, packs ? CARRY_PACKED : CARRY_SUM);
    else
        carry_all(flow, instruction, CARRY_COPY);
}

static void add_arithmetic(struct flow *flow, const struct instruction *instruction,
                           enum effect effect)
{
    switch (effect) {
    case ADD:
        if (has_constant(instruction, INT32_MIN, INT32_MAX) && !instruction->operands[1].constant)
            carry(flow, instruction, 1, CARRY_COPY, instruction->operands[2].constant);
        else
            carry_all(flow, instruction, CARRY_SUM);
        break;
    case MASK:
        carry_all(flow, instruction,
                  has_constant(instruction, 0, LARGEST_ALIGNMENT) ? CARRY_LOW_BITS : CARRY_SUM);
        break;
    case SHIFT_LEFT:
        if (has_long_result(instruction) && !has_constant(instruction, 0, BYTE_BITS))
            carry_all(flow, instruction,
                      has_constant(instruction, HALF_BITS, HALF_BITS + 1) ? CARRY_PACKED
                                                                          : CARRY_RAISED);
        else
            carry_all(flow, instruction, CARRY_MIXED);
        break;
    case RAISE:
        carry_all(flow, instruction, has_long_result(instruction) ? CARRY_PACKED : CARRY_MIXED);
        break;
    case CONVERT:
        carry_all(flow, instruction, CARRY_WIDENED);
        break;
    case MULTIPLY:
        add_product(flow, instruction);
        break;
    default:
        carry_all(flow, instruction, effect == SUM ? CARRY_SUM : CARRY_MIXED);
    }
}

static bool add_computation(struct flow *flow, const struct instruction *instruction,
                            enum effect effect)
{
    if (instruction->operand_count < (effect == RESULT ? 1 : 2) || has_address(instruction))
        return false;
    define_results(flow, &instruction->operands[0]);
    if (effect == MOVE)
        add_move(flow, instruction);
    else if (effect == SELECT)
        for (uint32_t i = 1; i + 1 < instruction->operand_count; i++)
            carry(flow, instruction, i, CARRY_COPY, instruction->operands[i].constant);
    else if (effect == CONVERT_ADDRESS && instruction->space != SPACE_SHARED)
        carry_all(flow, instruction, CARRY_COPY);
    else if (effect != CONVERT_ADDRESS && effect != RESULT && !is_short_float(instruction))
        add_arithmetic(flow, instruction, effect);
    return true;
}

static bool is_atomic(const struct instruction *instruction)
{
    return token_is(instruction->opcode, "atom") || token_is(instruction->opcode, "red");
}

static bool is_volatile(const struct instruction *instruction)
{
    static const char *const orders[] = {"volatile", "relaxed", "acquire", "release", "mmio"};
    bool found = false;

    for (size_t i = 0; i < sizeof orders / sizeof *orders; i++)
        found |= token_is(instruction->first_modifier, orders[i]);
    return found && !is_atomic(instruction);
}

/* One access for each of `values`, which may be NULL for data that passes through no register. */
static bool add_accesses(struct flow *flow, const struct instruction *instruction,
                         const struct operand *address, const struct operand *values, bool is_store)
{
    uint32_t count = values && values->count ? values->count : 1;
    uint8_t width = values ? instruction->types[0].bytes : 1;
    bool near = address->constant > INT32_MIN / 2 && address->constant < INT32_MAX / 2;

    if (address->bracket != '[' || address->count != 1 || !width ||
        (values && instruction->type_count != 1) || (count > 1 && values->bracket != '{'))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        struct access access = {
            .address = address->terms[0],
            .value = values && values->count ? values->terms[i] : 0,
            .offset = near ? (int32_t)(address->constant + i * width) : 0,
            .wanders = !near || !address->is_simple,
            .is_store = is_store,
            .is_atomic = is_atomic(instruction),
            .is_volatile = is_volatile(instruction),
            .width = width,
            .space = instruction->space,
        };

        if (!is_store)
            flow_define(flow, access.value);
        flow_add_access(flow, access);
    }
    return true;
}

static bool add_atomic(struct flow *flow, const struct instruction *instruction, uint32_t at)
{
    const struct operand *operands = instruction->operands;
    bool understood = instruction->operand_count >= at + 2;

    for (uint32_t i = at + 1; understood && i < instruction->operand_count; i++)
        understood = add_accesses(flow, instruction, &operands[at], &operands[i], true);
    if (!understood)
        return false;

    /* A reduction has no result, so its operand stands in to give the read a type. */
    return add_accesses(flow, instruction, &operands[at],
                        at || operands[1].count ? &operands[at ? 0 : 1] : NULL, false);
}

/* Its source is the last space that it names. The forms with no address only wait. */
static bool add_async_copy(struct flow *flow, const struct instruction *instruction)
{
    if (!has_address(instruction))
        return true;
    return token_is(instruction->first_modifier, "async") && instruction->operand_count >= 3 &&
           instruction->space == SPACE_GLOBAL &&
           add_accesses(flow, instruction, &instruction->operands[1], NULL, false);
}

static bool add_effect(struct flow *flow, const struct instruction *instruction, enum effect effect)
{
    const struct operand *operands = instruction->operands;
    uint32_t count = instruction->operand_count;

    if (instruction->is_bulk && has_address(instruction))
        return false;
    switch (effect) {
    case NOTHING:
        return !has_address(instruction);
    case SHARED_ONLY:
        return instruction->space == SPACE_SHARED;
    case LOAD:
        return count >= 2 && add_accesses(flow, instruction, &operands[1], &operands[0], false);
    case STORE:
        return count >= 2 && add_accesses(flow, instruction, &operands[0], &operands[1], true);
    case ATOMIC:
    case REDUCE:
        return add_atomic(flow, instruction, effect == ATOMIC);
    case PREFETCH:
        return count == 1 && (instruction->space == SPACE_GLOBAL) &&
               add_accesses(flow, instruction, &operands[0], NULL, false);
    case COPY_ASYNC:
        return add_async_copy(flow, instruction);
    default:
        return add_computation(flow, instruction, effect);
    }
}

void meaning_add(struct flow *flow, const struct instruction *instruction)
{
    const struct opcode *opcode =
        bsearch(&instruction->opcode, opcodes, sizeof opcodes / sizeof *opcodes, sizeof *opcodes,
                compare_opcode);

    if (opcode && add_effect(flow, instruction, opcode->effect)) {
        typing_observe(flow, instruction, opcode->evidence);
        return;
    }
    meaning_add_unknown(flow, instruction);
    flow->opaque |= has_address(instruction);
}
