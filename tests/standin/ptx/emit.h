/* tests/standin/ptx/emit.h: what the files that translate instructions share.
 *
 * A PTX function becomes a C function of `t`, the thread, `f`, its frame, and `stack`. A handler
 * takes the modifiers that it honours. If any is left over, or the handler calls reject(), its
 * output is replaced by code that stops the process with the opcode's name. */
#pragma once

#include "syntax.h"
#include "translate.h"

enum { MAX_MODIFIERS = 16, MAX_TYPES = 4 };

/* A translated function. */
struct routine {
    unsigned number;
    const struct function *function;
    bool is_started;
    bool is_finished;
    bool is_recursive;
    bool can_pause;
    uint64_t stack_bytes; /* with its callees */
};

/* A kernel and its callees. */
struct unit {
    struct parse_context parse;
    struct translation *translation;
    struct arena *lasting_arena;
    struct name_table routines;
    unsigned routine_count;
    struct text definitions;
    uint64_t shared_bytes;
    uint64_t dynamic_shared_alignment;
    unsigned global_access_count;
};

/* A stretch is code that no label or pause interrupts. A register that lives within one stretch is
 * a C local even in a function that pauses; the others are kept in the frame. */
struct register_use {
    uint32_t stretch; /* 0 if unused */
    bool outlives_stretch;
    bool is_read_first;
};

struct emitter {
    struct unit *unit;
    struct routine *routine;
    bool is_kernel;
    struct text body;
    struct text callee_frames;
    struct register_use *registers;
    uint32_t stretch;
    unsigned pause_count;

    const struct instruction *instruction;
    struct name mnemonic;
    struct name modifiers[MAX_MODIFIERS];
    size_t modifier_count;
    const struct type *types[MAX_TYPES]; /* b32 past those that the opcode names */
    size_t type_count;
    bool is_rejected;
    struct name rejected_name; /* the opcode, unless something else is to blame */
};

/* A modifier, and what it stands for. A list of them ends with a zeroed one. */
struct choice {
    const char *modifier;
    const char *meaning;
};

/* translate.c. Translates the function on first use. */
struct routine *unit_routine(struct unit *unit, const struct symbol *symbol);

/* emit.c. Strings last as long as the unit. */
void emit_instruction(struct emitter *e, const struct instruction *instruction);
void emit(struct emitter *e, const char *format, ...) PTX_PRINTF(2);
const char *code(struct emitter *e, const char *format, ...) PTX_PRINTF(2);
const char *reject(struct emitter *e);
bool is_opcode(const struct emitter *e, const char *mnemonic);
bool take(struct emitter *e, const char *modifier);
/* The meaning of the first choice that is present, or NULL. */
const char *take_choice(struct emitter *e, const struct choice *choices);
const char *take_rounding(struct emitter *e);
void expect_operands(struct emitter *e, size_t count);
/* Leaves the function; the next call continues from here. */
void emit_pause(struct emitter *e, const char *reason);
unsigned add_resume_point(struct emitter *e);

/* emit_operands.c. Read all sources before writing a destination. */
const struct type *type_of(const char *name);
const struct operand *operand_at(struct emitter *e, size_t index);
const char *read_bits(struct emitter *e, const struct operand *operand, const struct type *type);
/* One lane as a C value: a float for the narrow formats. */
const char *decode(struct emitter *e, const char *bits, const struct type *type, unsigned lane,
                   bool flush);
const char *encode(struct emitter *e, const char *value, const struct type *type, bool flush);
const char *read_value(struct emitter *e, size_t index, const struct type *type);
/* Packs one or two encoded lanes. */
const char *join_lanes(struct emitter *e, const char *const lanes[2], const struct type *type);
void write_bits(struct emitter *e, const struct operand *operand, const char *bits);
/* The two sides of `a|b`. The second is a sink where the operand is no pair. */
const struct operand *pair_side(const struct operand *operand, size_t side);

/* emit_memory.c */
enum space take_space(struct emitter *e);
/* A checked host pointer to the bytes that `address` names. */
const char *locate(struct emitter *e, const struct operand *address, enum space space,
                   unsigned size, unsigned access);

/* Each returns false if the opcode is not one of its own. */
bool emit_arithmetic(struct emitter *e);
bool emit_comparison(struct emitter *e);
bool emit_conversion(struct emitter *e);
bool emit_memory(struct emitter *e);
bool emit_collective(struct emitter *e);
bool emit_matrix(struct emitter *e);
bool emit_control(struct emitter *e);
