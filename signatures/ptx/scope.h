/* signatures/ptx/scope.h: the names of one function, and the node that each stands for. */
#pragma once

#include "signatures/ptx/flow.h"
#include "signatures/ptx/lexer.h"

struct binding {
    struct token name;
    node_id node;
};

/* Starts as zeros but for `flow`, which fails if memory runs out. */
struct scope {
    struct flow *flow;
    struct binding *table;
    uint32_t size;
    uint32_t count;
    LIST(struct binding) hidden; /* by inner blocks; one with no name marks a block's start */
};

void scope_free(struct scope *scope);

/* A name that was never declared gets a node at its first use: registers are declared by the
 * thousand, and a module's variables outside the function. */
node_id scope_find(struct scope *scope, struct token name);

void scope_declare(struct scope *scope, struct token name, node_id node);
void scope_open(struct scope *scope);
void scope_close(struct scope *scope);
