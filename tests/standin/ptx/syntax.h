/* tests/standin/ptx/syntax.h: one parsed PTX function, with every name resolved. All of it lives in
 * the parser's arena. */
#pragma once

#include "index.h"
#include "lexer.h"

enum type_kind {
    TYPE_BITS = 1 << 0,
    TYPE_UNSIGNED = 1 << 1,
    TYPE_SIGNED = 1 << 2,
    TYPE_PREDICATE = 1 << 3,
    TYPE_FLOAT = 1 << 4,   /* f32 and f64, which C has */
    TYPE_HALF = 1 << 5,    /* f16 and bf16 */
    TYPE_STORAGE = 1 << 6, /* formats that are only converted to and from */
};

struct type {
    const char *name;
    enum type_kind kind;
    unsigned bits;      /* of one lane */
    unsigned lanes;     /* 2 for a packed type such as f16x2 */
    const char *scalar; /* the name of one lane's type */
};

enum space { SPACE_GENERIC, SPACE_GLOBAL, SPACE_SHARED, SPACE_LOCAL, SPACE_PARAM };

/* Constants count as global. The parameters of calls and of device functions count as local,
 * which leaves SPACE_PARAM to kernels. */
struct variable {
    struct name name;
    enum space space;
    const struct type *type;
    uint64_t size; /* 0 for dynamic shared memory */
    uint64_t alignment;
    struct symbol *symbol; /* NULL inside a function */
    bool is_managed;
    bool is_placed;
    uint64_t place; /* its offset in its space or frame; for a global, its index in a table */
};

enum operand_kind {
    OPERAND_NONE,
    OPERAND_REGISTER,
    OPERAND_NUMBER,
    OPERAND_SPECIAL, /* %tid.x */
    OPERAND_VARIABLE,
    OPERAND_FUNCTION,
    OPERAND_LABEL,
    OPERAND_SINK,   /* _ */
    OPERAND_VECTOR, /* {a, b} */
    OPERAND_PAIR,   /* a|b */
    OPERAND_LIST,   /* (a, b) */
};

struct operand {
    enum operand_kind kind;
    bool is_negated;
    bool is_address; /* in brackets */
    uint32_t index;  /* of a register; for a label, of its instruction */
    uint64_t offset;
    struct token token;
    struct variable *variable;
    struct symbol *function;
    struct operand *items;
    size_t item_count;
};

/* A label is an instruction too, with no opcode. */
struct instruction {
    struct name opcode;
    bool is_branch_target;
    uint32_t scope;
    struct operand *guard;
    struct operand *operands;
    size_t operand_count;
};

struct function {
    struct variable **params;
    size_t param_count;
    struct variable *result;
    uint8_t *register_bits;
    size_t register_count;
    struct instruction *instructions;
    size_t instruction_count;
    uint64_t local_bytes;
    uint64_t max_threads; /* 0 for no limit */
};

struct parse_context {
    const struct module_index *index;
    struct arena *arena;
    jmp_buf *on_error;
    struct name_table module_variables; /* those parsed so far */
};

/* NULL if `name`, without its dot, is no type. */
const struct type *type_named(struct name name);
unsigned type_bytes(const struct type *type);

/* Reads from the state space to the end of the dimensions, and so stops before an initialiser. */
struct variable *parse_variable(struct lexer *lexer, struct arena *arena);
/* A number as a value of `type`. */
uint64_t number_bits(struct token number, const struct type *type);

struct function *parse_function(struct parse_context *context, const struct symbol *symbol);
