/* signatures/ptx/flow.h: where values go in a kernel and the functions that it calls.
 *
 * The graph knows nothing of order or branches: a register stands for every value that it ever
 * holds. That can only add to the uses that are found. */
#pragma once

#include "signatures/ptx/list.h"
#include "signatures/signature.h"

/* A register or a symbol. 0 stands for a constant, and every call accepts it. */
typedef uint32_t node_id;

/* What an instruction leaves of a pointer. */
enum carry {
    CARRY_COPY,    /* all of it, plus a constant */
    CARRY_SUM,     /* it may still be the base of an address */
    CARRY_PACKED,  /* the same, and it becomes the upper or lower half */
    CARRY_MIXED,   /* some bits, as in a product */
    CARRY_WIDENED, /* the same, but it may be half of a base */
    CARRY_RAISED,  /* some bits, which may move to the upper half */
    CARRY_LOW_BITS /* no more than its alignment */
};

enum space { SPACE_GENERIC, SPACE_GLOBAL, SPACE_SHARED, SPACE_PRIVATE };

struct node {
    uint32_t first_out; /* edges, counted from 1 */
    uint32_t first_in;
    uint32_t demand;   /* what becomes of its value; see solve.c */
    node_id same_type; /* towards the node that holds `types` for all its copies */
    uint32_t types;    /* see typing.h */
    uint32_t object;   /* counted from 1: the one that it may point into */
    int32_t offset;    /* and where, unless it wanders */
    bool wanders;
    bool is_object;
    bool defined; /* otherwise it is the address of a module's variable */
    bool foreign; /* it may hold a pointer that came from no argument */
    bool escapes; /* its value goes where it cannot be followed */
    bool queued;
};

struct edge {
    node_id from;
    node_id to;
    uint32_t next_out;
    uint32_t next_in;
    int32_t constant;
    enum carry carry;
};

/* A parameter, or a variable in local memory. */
struct object {
    uint32_t size;
    node_id cells; /* see solve.c */
    bool is_local;
    bool escapes;
    uint8_t *loaded; /* a kernel's parameter has a bit for each byte */
};

struct access {
    node_id address;
    node_id value;
    int32_t offset;
    bool wanders; /* the offset is not known */
    bool is_store;
    bool is_atomic;
    bool is_volatile; /* or ordered in some other way */
    uint8_t width;
    enum space space;
};

struct passing {
    node_id from;
    node_id to;
};

/* Starts as zeros. */
struct flow {
    LIST(struct node) nodes;
    LIST(struct edge) edges;
    LIST(struct object) objects; /* the kernel's parameters come first */
    LIST(struct access) accesses;
    LIST(struct passing) passings; /* objects that a call copies */
    uint32_t parameter_count;
    bool opaque; /* something may touch any memory */
    bool failed; /* out of memory, or not understood; nothing can be concluded */
};

void flow_free(struct flow *flow);

node_id flow_add_node(struct flow *flow);

/* Gives the node of its address. */
node_id flow_add_object(struct flow *flow, uint64_t size, bool is_local);

void flow_add_access(struct flow *flow, struct access access);
void flow_add_passing(struct flow *flow, node_id from, node_id to);
void flow_carry(struct flow *flow, node_id from, node_id to, enum carry carry, int32_t constant);
void flow_define(struct flow *flow, node_id node);
void flow_define_foreign(struct flow *flow, node_id node);
void flow_escape(struct flow *flow, node_id node);

/* NULL if the flow has failed. */
struct signature *flow_solve(struct flow *flow);
