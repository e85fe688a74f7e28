/* Loads, stores, atomics, fences and address spaces. */
#include "abi.h"
#include "emit.h"

#include <inttypes.h>
#include <string.h>

static const char *const windows[] = {
    [SPACE_GENERIC] = "0",
    [SPACE_GLOBAL] = "0",
    [SPACE_SHARED] = "PTX_SHARED_WINDOW",
    [SPACE_LOCAL] = "PTX_LOCAL_WINDOW",
    [SPACE_PARAM] = "PTX_PARAM_WINDOW",
};

static void take_all(struct emitter *e, const char *const *modifiers)
{
    for (; *modifiers && e->modifier_count > 0; modifiers++)
        take(e, *modifiers);
}

enum space take_space(struct emitter *e)
{
    if (take(e, "global") || take(e, "const"))
        return SPACE_GLOBAL;
    if (take(e, "shared") || take(e, "shared::cta"))
        return SPACE_SHARED;
    if (take(e, "local"))
        return SPACE_LOCAL;
    if (take(e, "param") || take(e, "param::entry") || take(e, "param::func"))
        return SPACE_PARAM;
    return SPACE_GENERIC;
}

/* Every scope gets the host's ordering, which is that of .sys. NULL means a weak access. */
static const char *take_ordering(struct emitter *e)
{
    static const char *const scopes[] = {"cta", "cluster", "gpu", "gl", "sys", NULL};
    static const struct choice orderings[] = {
        {"weak", NULL},
        {"volatile", "__ATOMIC_RELAXED"},
        {"relaxed", "__ATOMIC_RELAXED"},
        {"acquire", "__ATOMIC_ACQUIRE"},
        {"release", "__ATOMIC_RELEASE"},
        {"acq_rel", "__ATOMIC_ACQ_REL"},
        {"sc", "__ATOMIC_SEQ_CST"},
        {0},
    };

    take_all(e, scopes);
    return take_choice(e, orderings);
}

static void take_cache_hints(struct emitter *e)
{
    static const char *const operators[] = {"nc", "ca", "cg", "cs", "lu", "cv", "wb", "wt", NULL};

    take_all(e, operators);
    for (size_t i = e->modifier_count; i-- > 0;) {
        const char *text = e->modifiers[i].characters;

        if (strncmp(text, "L1::", 4) == 0 || strncmp(text, "L2::", 4) == 0)
            e->modifiers[i] = e->modifiers[--e->modifier_count];
    }
}

static unsigned take_vector_length(struct emitter *e)
{
    if (take(e, "v2"))
        return 2;
    if (take(e, "v4"))
        return 4;
    return take(e, "v8") ? 8 : 1;
}

static bool is_valid_param_read(const struct emitter *e, const struct operand *address,
                                unsigned size)
{
    if (address->kind != OPERAND_VARIABLE || address->variable->space != SPACE_PARAM)
        return false;

    uint64_t start = address->variable->place + address->offset;
    uint64_t limit = e->unit->translation->signature.param_bytes;
    return start < limit && size <= limit - start && start % size == 0;
}

const char *locate(struct emitter *e, const struct operand *address, enum space space,
                   unsigned size, unsigned access)
{
    const char *at = address->is_address ? read_bits(e, address, type_of("u64")) : reject(e);

    if (address->kind == OPERAND_VARIABLE && (space == SPACE_GENERIC || space == SPACE_PARAM))
        space = address->variable->space;
    else if (space == SPACE_PARAM && !e->is_kernel)
        space = SPACE_LOCAL;

    switch (space) {
    case SPACE_SHARED:
        return code(e, "shared_at(t, %s, %u)", at, size);
    case SPACE_LOCAL:
        return code(e, "local_at(t, %s, %u)", at, size);
    case SPACE_PARAM:
        if (access & PTX_WRITE)
            return reject(e);
        if (is_valid_param_read(e, address, size))
            return code(e, "(t->grid->params + %s)", at);
        return code(e, "param_at(t, %s, %u)", at, size);
    default:
        return code(e, "global_at(t, %s, %u, %u, %u)", at, size,
                    access | (space == SPACE_GENERIC ? PTX_GENERIC : 0),
                    e->unit->global_access_count++ % PTX_SPAN_SLOTS);
    }
}

/* A loop that polls memory must let the thread that it waits for run. */
static void emit_poll(struct emitter *e)
{
    emit(e, "if (++t->polls %% PTX_POLLS_PER_TURN == 0) { ");
    emit_pause(e, "PTX_POLLING");
    emit(e, "} ");
}

static const struct operand *element(struct emitter *e, const struct operand *data, unsigned index,
                                     unsigned length)
{
    if (data->kind == OPERAND_VECTOR && data->item_count == length)
        return &data->items[index];
    if (length > 1)
        reject(e);
    return data;
}

static const char *storage_type(struct emitter *e)
{
    const struct type *type = e->types[0];

    if (e->type_count != 1)
        reject(e);
    return code(e, "%c%u", type->kind == TYPE_SIGNED ? 's' : 'u', 8 * type_bytes(type));
}

static void emit_transfer(struct emitter *e, bool is_load)
{
    const struct type *type = e->types[0];
    const struct operand *data = operand_at(e, is_load ? 0 : 1);
    enum space space = take_space(e);
    unsigned length = take_vector_length(e);
    const char *ordering = take_ordering(e);

    take_cache_hints(e);
    if (ordering && type->bits > 64)
        reject(e);
    if (ordering && is_load)
        emit_poll(e);
    emit(e, "{ %s *p = (void *)%s; ", storage_type(e),
         locate(e, operand_at(e, is_load ? 1 : 0), space, length * type_bytes(type),
                is_load ? PTX_READ : PTX_WRITE));
    for (unsigned i = 0; i < length; i++) {
        const struct operand *item = element(e, data, i, length);

        if (is_load && ordering)
            write_bits(e, item, code(e, "__atomic_load_n(p + %u, %s)", i, ordering));
        else if (is_load)
            write_bits(e, item, code(e, "p[%u]", i));
        else if (ordering)
            emit(e, "__atomic_store_n(p + %u, %s, %s); ", i, read_bits(e, item, type), ordering);
        else if (item->kind != OPERAND_SINK)
            emit(e, "p[%u] = %s; ", i, read_bits(e, item, type));
    }
    emit(e, "} ");
}

static const char *real_sum(struct emitter *e, const struct type *type, bool flush)
{
    const char *lanes[2] = {0};

    if (!take(e, "add"))
        reject(e);
    take(e, "noftz");
    for (unsigned lane = 0; lane < type->lanes; lane++) {
        const char *sum = code(e, "%s + %s", decode(e, "old", type, lane, flush),
                               decode(e, "given", type, lane, flush));

        lanes[lane] = encode(e, sum, type, flush);
    }
    return join_lanes(e, lanes, type);
}

/* The new contents, in terms of `old` and `given`. */
static const char *atomic_update(struct emitter *e, enum space space, size_t given_index)
{
    static const struct choice updates[] = {
        {"add", "old + given"},
        {"and", "old & given"},
        {"or", "old | given"},
        {"xor", "old ^ given"},
        {"min", "old < given ? old : given"},
        {"max", "old > given ? old : given"},
        {"inc", "old >= given ? 0 : old + 1"},
        {"dec", "old == 0 || old > given ? given : old - 1"},
        {"exch", "given"},
        {0},
    };
    const struct type *type = e->types[0];

    if (type->kind & (TYPE_FLOAT | TYPE_HALF))
        return real_sum(e, type, type->bits == 32 && space != SPACE_SHARED);
    if (take(e, "cas"))
        return code(e, "old == given ? %s : old", read_value(e, given_index + 1, type));

    const char *update = take_choice(e, updates);
    return update ? update : reject(e);
}

static void emit_atomic(struct emitter *e, bool has_result)
{
    const struct type *type = e->types[0];
    size_t address_index = has_result ? 1 : 0;
    enum space space = take_space(e);

    take_ordering(e);
    take_cache_hints(e);
    if (type->bits > 64 || type->kind == TYPE_STORAGE)
        reject(e);
    e->unit->translation->has_atomics = true;
    if (has_result)
        emit_poll(e);
    emit(e, "{ %s *p = %s, old = *p, given = %s; ", storage_type(e),
         locate(e, operand_at(e, address_index), space, type_bytes(type), PTX_READ | PTX_WRITE),
         read_bits(e, operand_at(e, address_index + 1), type));
    emit(e, "while (!__atomic_compare_exchange_n(p, &old, %s, 0, %s)); ",
         atomic_update(e, space, address_index + 1), "__ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST");
    if (has_result)
        write_bits(e, operand_at(e, 0), "old");
    emit(e, "} ");
}

static void emit_cvta(struct emitter *e)
{
    char sign = take(e, "to") ? '-' : '+';
    const char *address = read_value(e, 1, e->types[0]);

    write_bits(e, operand_at(e, 0), code(e, "%s %c %s", address, sign, windows[take_space(e)]));
}

static void emit_isspacep(struct emitter *e)
{
    const char *address = read_value(e, 1, type_of("u64"));
    enum space space = take_space(e);

    write_bits(e, operand_at(e, 0),
               space == SPACE_GLOBAL
                   ? code(e, "%s < PTX_SHARED_WINDOW", address)
                   : code(e, "%s - %s < PTX_WINDOW_BYTES", address, windows[space]));
}

static void emit_fence(struct emitter *e)
{
    const char *ordering = take_ordering(e);

    if (!ordering)
        ordering = is_opcode(e, "membar") ? "__ATOMIC_SEQ_CST" : "__ATOMIC_ACQ_REL";
    emit(e, "__atomic_thread_fence(%s); ", ordering);
}

/* The copy is done at once, so there is never anything to wait for. */
static void emit_asynchronous_copy(struct emitter *e)
{
    if (take(e, "commit_group") || take(e, "wait_group") || take(e, "wait_all"))
        return;

    const struct operand *size = operand_at(e, 2);
    size_t operand_count = e->instruction->operand_count - take(e, "L2::cache_hint");
    unsigned bytes = size->kind == OPERAND_NUMBER ? (unsigned)size->token.bits : 0;

    take_cache_hints(e);
    if (!take(e, "global") || take_space(e) != SPACE_SHARED || bytes == 0)
        reject(e);

    const char *taken = code(e, "%u", bytes);
    if (operand_count > 3) {
        const struct operand *limit = operand_at(e, 3);
        const char *value = read_bits(e, limit, type_of("u32"));
        bool ignores_source = limit->kind == OPERAND_REGISTER &&
                              e->routine->function->register_bits[limit->index] == 1;

        taken = ignores_source ? code(e, "%s ? 0 : %u", value, bytes) : value;
    }
    emit(e, "{ u32 n = %s; void *p = %s; __builtin_memset(p, 0, %u); ", taken,
         locate(e, operand_at(e, 0), SPACE_SHARED, bytes, PTX_WRITE), bytes);
    emit(e, "if (n > %u) host->trap(t); if (n) __builtin_memcpy(p, %s, n); } ", bytes,
         locate(e, operand_at(e, 1), SPACE_GLOBAL, bytes, PTX_READ));
}

/* A policy is opaque, and only ever a hint to a cache. */
static void emit_createpolicy(struct emitter *e)
{
    take(e, "fractional");
    take_cache_hints(e);
    write_bits(e, operand_at(e, 0), "0");
}

bool emit_memory(struct emitter *e)
{
    if (is_opcode(e, "ld") || is_opcode(e, "ldu"))
        emit_transfer(e, true);
    else if (is_opcode(e, "st"))
        emit_transfer(e, false);
    else if (is_opcode(e, "atom") || is_opcode(e, "red"))
        emit_atomic(e, is_opcode(e, "atom"));
    else if (is_opcode(e, "cvta"))
        emit_cvta(e);
    else if (is_opcode(e, "isspacep"))
        emit_isspacep(e);
    else if (is_opcode(e, "fence") || is_opcode(e, "membar"))
        emit_fence(e);
    else if (is_opcode(e, "cp") && take(e, "async"))
        emit_asynchronous_copy(e);
    else if (is_opcode(e, "createpolicy"))
        emit_createpolicy(e);
    else if (is_opcode(e, "prefetch") || is_opcode(e, "prefetchu"))
        e->modifier_count = 0;
    else
        return false;
    return true;
}
