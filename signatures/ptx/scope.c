#include "signatures/ptx/scope.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { FIRST_SIZE = 256 };

void scope_free(struct scope *scope)
{
    free(scope->table);
    free(scope->hidden.items);
}

static struct binding *slot(struct binding *table, uint32_t size, struct token name)
{
    uint64_t at = XXH3_64bits(name.text, name.length);

    while (table[at & (size - 1)].name.text && !tokens_equal(table[at & (size - 1)].name, name))
        at++;
    return &table[at & (size - 1)];
}

static bool grow(struct scope *scope)
{
    uint32_t size = scope->size ? 4 * scope->size : FIRST_SIZE;
    struct binding *table = scope->flow->failed ? NULL : calloc(size, sizeof *table);

    if (!table)
        return false;
    for (uint32_t i = 0; i < scope->size; i++)
        if (scope->table[i].name.text)
            *slot(table, size, scope->table[i].name) = scope->table[i];
    free(scope->table);
    scope->table = table;
    scope->size = size;
    return true;
}

static struct binding *binding_of(struct scope *scope, struct token name)
{
    if (2 * scope->count >= scope->size && !grow(scope)) {
        scope->flow->failed = true;
        return NULL;
    }

    struct binding *binding = slot(scope->table, scope->size, name);

    scope->count += !binding->name.text;
    binding->name = name;
    return binding;
}

node_id scope_find(struct scope *scope, struct token name)
{
    struct binding *binding = binding_of(scope, name);

    if (binding && !binding->node)
        binding->node = flow_add_node(scope->flow);
    return binding ? binding->node : 0;
}

void scope_declare(struct scope *scope, struct token name, node_id node)
{
    struct binding *binding = binding_of(scope, name);

    if (binding && LIST_ADD(scope->hidden, *binding))
        binding->node = node;
    else
        scope->flow->failed = true;
}

void scope_open(struct scope *scope)
{
    scope->flow->failed |= !LIST_ADD(scope->hidden, (struct binding){0});
}

void scope_close(struct scope *scope)
{
    while (scope->hidden.count) {
        struct binding outer = scope->hidden.items[--scope->hidden.count];

        if (!outer.name.text)
            return;
        slot(scope->table, scope->size, outer.name)->node = outer.node;
    }
}
