#include "signatures/ptx/typing.h"

/* A node's types have a bit for each dtype, and this one for an integer that proves nothing. */
enum { NO_FLOAT = 1 << DTYPE_COUNT, ANYTHING = 1 << DTYPE_UNKNOWN };

static struct node *holder(struct flow *flow, node_id id)
{
    struct node *nodes = flow->nodes.items;

    while (nodes[id].same_type) {
        node_id next = nodes[id].same_type;

        if (nodes[next].same_type)
            nodes[id].same_type = nodes[next].same_type;
        id = next;
    }
    return &nodes[id];
}

static void unite(struct flow *flow, node_id a, node_id b)
{
    struct node *kept = a && b ? holder(flow, a) : NULL;
    struct node *joined = a && b ? holder(flow, b) : NULL;

    if (kept == joined)
        return;
    kept->types |= joined->types;
    joined->same_type = (node_id)(kept - flow->nodes.items);
}

static void mark(struct flow *flow, const struct instruction *instruction, uint32_t first,
                 uint32_t end, uint32_t types)
{
    for (uint32_t i = first; i < end && i < instruction->operand_count; i++)
        for (uint32_t t = 0; t < instruction->operands[i].count; t++)
            if (instruction->operands[i].terms[t])
                holder(flow, instruction->operands[i].terms[t])->types |= types;
}

/* Compilers choose freely between signed and unsigned instructions, so the sign is not known. */
static uint32_t as_number(struct type type)
{
    if (type.kind == 'f')
        return 1U << type.dtype;
    if (type.kind == 'b' || type.bytes < 4)
        return ANYTHING;
    return 1U << (type.bytes == 4 ? DTYPE_INT32 : DTYPE_INT64);
}

static uint32_t as_summand(struct type type)
{
    return type.kind == 'f' ? as_number(type) : NO_FLOAT;
}

/* A list with a constant in it shifts, which is how a bfloat16 becomes a float. */
static void observe_copy(struct flow *flow, const struct instruction *instruction)
{
    enum { SOURCES = 2 };

    for (uint32_t i = 0; i <= SOURCES && i < instruction->operand_count; i++) {
        const struct operand *operand = &instruction->operands[i];

        for (uint32_t t = 0; t < operand->count; t++) {
            unite(flow, instruction->terms[0], operand->terms[t]);
            if (!operand->terms[t])
                mark(flow, instruction, 0, MAX_OPERANDS, ANYTHING);
        }
    }
}

static void observe_conversion(struct flow *flow, const struct instruction *instruction)
{
    struct type to = instruction->types[0];
    struct type from = instruction->types[1];
    bool of_numbers = instruction->type_count == 2 && (to.kind == 'f' || from.kind == 'f' ||
                                                       (from.kind == 's' && to.bytes > from.bytes));

    mark(flow, instruction, 0, 1, of_numbers ? as_number(to) : ANYTHING);
    mark(flow, instruction, 1, MAX_OPERANDS, of_numbers ? as_number(from) : ANYTHING);
}

void typing_observe(struct flow *flow, const struct instruction *instruction,
                    enum evidence evidence)
{
    struct type type = instruction->types[0];

    if (evidence == EVIDENCE_CONVERSION) {
        observe_conversion(flow, instruction);
    } else if (evidence == EVIDENCE_COPY) {
        observe_copy(flow, instruction);
    } else if (evidence != EVIDENCE_NONE) {
        bool plain = evidence != EVIDENCE_BITS && instruction->type_count == 1;

        mark(flow, instruction, evidence == EVIDENCE_COMPARISON, MAX_OPERANDS,
             plain ? as_summand(type) : ANYTHING);
        if (plain && evidence == EVIDENCE_PRODUCT)
            mark(flow, instruction, 1, 3, as_number(type));
    }
}

enum dtype typing_of_access(struct flow *flow, const struct access *access)
{
    uint32_t seen = access->value ? holder(flow, access->value)->types : 0;
    uint32_t types = seen & ~(uint32_t)NO_FLOAT;
    enum dtype dtype = types && !(types & (types - 1)) ? __builtin_ctz(types) : DTYPE_UNKNOWN;
    bool fits = dtype_is_float(dtype) ? seen == types && dtype_size(dtype) <= access->width
                                      : dtype_size(dtype) == access->width;

    return fits ? dtype : DTYPE_UNKNOWN;
}
