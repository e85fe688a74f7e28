/* Splits an opcode into its parts and hands it to the file that knows it. */
#include "emit.h"

#include <string.h>

void emit(struct emitter *e, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    text_vappend(&e->body, format, arguments);
    va_end(arguments);
}

const char *code(struct emitter *e, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const char *result = arena_vformat(e->unit->parse.arena, format, arguments);
    va_end(arguments);
    return result;
}

const char *reject(struct emitter *e)
{
    e->is_rejected = true;
    return "0";
}

bool is_opcode(const struct emitter *e, const char *mnemonic)
{
    return e->mnemonic.characters[0] == mnemonic[0] && name_is(e->mnemonic, mnemonic);
}

bool take(struct emitter *e, const char *modifier)
{
    for (size_t i = 0; i < e->modifier_count; i++) {
        if (name_is(e->modifiers[i], modifier)) {
            e->modifiers[i] = e->modifiers[--e->modifier_count];
            return true;
        }
    }
    return false;
}

const char *take_choice(struct emitter *e, const struct choice *choices)
{
    for (; choices->modifier; choices++) {
        if (take(e, choices->modifier))
            return choices->meaning;
    }
    return NULL;
}

/* NULL means to nearest even, whether or not the opcode says so. */
const char *take_rounding(struct emitter *e)
{
    static const struct choice roundings[] = {
        {"rn", NULL},     {"rz", "PTX_TOWARD_ZERO"},   {"rm", "PTX_DOWN"},
        {"rp", "PTX_UP"}, {"rna", "PTX_NEAREST_AWAY"}, {0},
    };

    return take_choice(e, roundings);
}

void expect_operands(struct emitter *e, size_t count)
{
    if (e->instruction->operand_count != count)
        reject(e);
}

unsigned add_resume_point(struct emitter *e)
{
    e->stretch++;
    return ++e->pause_count;
}

void emit_pause(struct emitter *e, const char *reason)
{
    unsigned point = add_resume_point(e);

    emit(e, "f->resume = %u; return %s; resume%u:; ", point, reason, point);
}

static void add_opcode_part(struct emitter *e, struct name part)
{
    const struct type *type = type_named(part);

    if (type && e->type_count < MAX_TYPES)
        e->types[e->type_count++] = type;
    else if (e->modifier_count < MAX_MODIFIERS)
        e->modifiers[e->modifier_count++] = part;
    else
        reject(e);
}

static void split_opcode(struct emitter *e, struct name opcode)
{
    const struct type *untyped = type_of("b32");
    const char *end = opcode.characters + opcode.length;
    const char *dot = memchr(opcode.characters, '.', opcode.length);

    e->mnemonic = (struct name){opcode.characters, (size_t)((dot ? dot : end) - opcode.characters)};
    e->modifier_count = 0;
    e->type_count = 0;
    for (size_t i = 0; i < MAX_TYPES; i++)
        e->types[i] = untyped;
    while (dot) {
        const char *part = dot + 1;

        dot = memchr(part, '.', (size_t)(end - part));
        add_opcode_part(e, (struct name){part, (size_t)((dot ? dot : end) - part)});
    }
}

void emit_instruction(struct emitter *e, const struct instruction *instruction)
{
    /* The brx that names the list reads it. */
    if (name_is(instruction->opcode, ".branchtargets"))
        return;

    e->instruction = instruction;
    e->is_rejected = false;
    e->rejected_name = instruction->opcode;
    split_opcode(e, instruction->opcode);
    if (instruction->guard)
        emit(e, "if (%s) { ", read_bits(e, instruction->guard, type_of("pred")));

    size_t start = e->body.length;
    unsigned pause_count = e->pause_count;
    bool is_known = emit_memory(e) || emit_control(e) || emit_comparison(e) || emit_conversion(e) ||
                    emit_collective(e) || emit_matrix(e) || emit_arithmetic(e);
    if (!is_known || e->is_rejected || e->modifier_count > 0) {
        text_truncate(&e->body, start);
        e->pause_count = pause_count;
        emit(e, "host->unsupported(t, \"%.*s\"); return PTX_EXITED; ", (int)e->rejected_name.length,
             e->rejected_name.characters);
    }
    emit(e, instruction->guard ? "}\n" : "\n");
}
