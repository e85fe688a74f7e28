/* signatures/ptx/instruction.h: one instruction, taken apart. */
#pragma once

#include "signatures/ptx/scope.h"

enum { MAX_TYPES = 4, MAX_OPERANDS = 16, MAX_TERMS = 320 };

struct type {
    uint8_t bytes;
    char kind;     /* 'b', 's', 'u' or 'f'; 'p' for a predicate */
    uint8_t dtype; /* of a float's elements */
};

struct operand {
    const node_id *terms; /* one for each element of a list, else one for each name */
    uint32_t count;
    int bracket;       /* that it starts with, or 0 */
    bool is_simple;    /* a name, an integer, or a name plus an integer */
    int64_t constant;  /* that integer */
    struct token name; /* the first */
};

struct instruction {
    struct token opcode;
    struct token first_modifier;
    struct type types[MAX_TYPES];
    uint32_t type_count;
    enum space space; /* the last that it names */
    bool is_wide;
    bool is_bulk;
    struct operand operands[MAX_OPERANDS];
    uint32_t operand_count;
    node_id terms[MAX_TERMS];
    uint32_t term_count;
};

bool type_named(struct token modifier, struct type *type);

/* Reads from after the opcode to after the semicolon. */
bool instruction_read(struct lexer *lexer, struct token opcode, struct scope *scope,
                      struct instruction *instruction);

static inline bool operand_is_integer(const struct operand *operand)
{
    return operand->is_simple && operand->count == 0;
}
