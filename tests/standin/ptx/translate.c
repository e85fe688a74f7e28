#include "emit.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MAX_THREADS_PER_BLOCK = 1024,
    MAX_STATIC_SHARED_BYTES = 48 * 1024,
    MAX_PARAM_BYTES = 32764,
    OLD_MAX_PARAM_BYTES = 4352,
    FIRST_ISA_WITH_LARGE_PARAMS = 81,
    RECURSION_STACK_BYTES = 16 * 1024,
};

#define ROUTINE_HEAD "static enum ptx_pause routine%u(struct ptx_thread *t, void *frame, u32 stack)"

static bool is_in_frame(const struct emitter *e, size_t index)
{
    return e->routine->can_pause && e->registers[index].outlives_stretch;
}

static void define_frame(const struct emitter *e, struct text *out)
{
    const struct function *function = e->routine->function;

    text_append(out, "struct frame%u {\nu32 resume;\n", e->routine->number);
    for (size_t i = 0; i < function->register_count; i++) {
        if (is_in_frame(e, i))
            text_append(out, "u%u r%zu;\n#define r%zu f->r%zu\n", function->register_bits[i], i, i,
                        i);
    }
    if (e->callee_frames.length > 0)
        text_append(out, "union {\n%s};\n", e->callee_frames.characters);
    text_append(out, "};\n");
}

static void define_routine(const struct emitter *e, struct text *out)
{
    const struct routine *routine = e->routine;
    const struct function *function = routine->function;

    if (routine->can_pause)
        define_frame(e, out);
    text_append(out, ROUTINE_HEAD "\n{\n", routine->number);
    for (size_t i = 0; i < function->register_count; i++) {
        if (e->registers[i].stretch != 0 && !is_in_frame(e, i))
            text_append(out, "u%u r%zu%s;\n", function->register_bits[i], i,
                        e->registers[i].is_read_first ? " = 0" : "");
    }
    if (routine->can_pause) {
        text_append(out, "struct frame%u *f = frame;\nswitch (f->resume) {\n", routine->number);
        for (unsigned point = 1; point <= e->pause_count; point++)
            text_append(out, "case %u: goto resume%u;\n", point, point);
        text_append(out, "}\n");
    }
    text_append(out, "%s}\n", e->body.characters);
    for (size_t i = 0; i < function->register_count; i++) {
        if (is_in_frame(e, i))
            text_append(out, "#undef r%zu\n", i);
    }
}

static void translate_routine(struct unit *unit, struct routine *routine, bool is_kernel)
{
    const struct function *function = routine->function;
    struct emitter e = {.unit = unit, .routine = routine, .is_kernel = is_kernel, .stretch = 1};

    e.registers = arena_allocate(unit->parse.arena, function->register_count * sizeof *e.registers);
    for (size_t i = 0; i < function->instruction_count; i++) {
        const struct instruction *instruction = &function->instructions[i];

        if (instruction->is_branch_target) {
            emit(&e, "label%zu:;\n", i);
            e.stretch++;
        } else if (instruction->opcode.length > 0) {
            emit_instruction(&e, instruction);
        }
    }
    emit(&e, "return PTX_RETURNED;\n");

    routine->can_pause = e.pause_count > 0;
    routine->is_finished = true;
    if (routine->is_recursive && routine->can_pause)
        ptx_stop("%s: a recursive function that waits for other threads is not supported",
                 unit->translation->signature.name);
    if (routine->is_recursive)
        routine->stack_bytes += RECURSION_STACK_BYTES;
    define_routine(&e, &unit->definitions);
    unit->translation->instruction_count += function->instruction_count;
    free(e.body.characters);
    free(e.callee_frames.characters);
}

/* Parses all that `symbol` calls, so that no syntax error interrupts the translation. */
static struct routine *parse_routine(struct unit *unit, const struct symbol *symbol)
{
    struct routine *routine = names_find(&unit->routines, 0, symbol->name);

    if (routine)
        return routine;
    routine = arena_allocate(unit->parse.arena, sizeof *routine);
    routine->number = unit->routine_count++;
    routine->function = parse_function(&unit->parse, symbol);
    routine->stack_bytes = routine->function->local_bytes;
    names_put(&unit->routines, unit->parse.arena, 0, symbol->name, routine);

    for (size_t i = 0; i < routine->function->instruction_count; i++) {
        const struct instruction *instruction = &routine->function->instructions[i];

        for (size_t k = 0; k < instruction->operand_count; k++) {
            const struct operand *operand = &instruction->operands[k];

            if (operand->kind == OPERAND_FUNCTION && operand->function->kind == SYMBOL_FUNCTION)
                parse_routine(unit, operand->function);
        }
    }
    return routine;
}

struct routine *unit_routine(struct unit *unit, const struct symbol *symbol)
{
    struct routine *routine = names_find(&unit->routines, 0, symbol->name);

    if (!routine->is_started) {
        routine->is_started = true;
        translate_routine(unit, routine, symbol->kind == SYMBOL_KERNEL);
    } else if (!routine->is_finished) {
        routine->is_recursive = true;
    }
    return routine;
}

/* Parameters are aligned by their address in the constant bank, not by their offset. */
static uint64_t param_bank_start(int sm)
{
    if (sm >= 100)
        return 0x380;
    return sm >= 90 ? 0x210 : 0x160;
}

static bool lay_out_params(struct unit *unit, const struct function *kernel, int sm)
{
    struct ptx_signature *signature = &unit->translation->signature;
    struct ptx_param *params =
        arena_allocate(unit->lasting_arena, kernel->param_count * sizeof *params);
    uint64_t start = param_bank_start(sm);
    uint64_t end = 0;

    for (size_t i = 0; i < kernel->param_count; i++) {
        struct variable *param = kernel->params[i];

        param->is_placed = true;
        param->place = align_up(start + end, param->alignment) - start;
        params[i] = (struct ptx_param){(uint32_t)param->place, (uint32_t)param->size};
        end = param->place + param->size;
    }
    signature->params = params;
    signature->param_count = (uint32_t)kernel->param_count;
    signature->param_bytes = (uint32_t)end;
    return end <= (unit->parse.index->isa >= FIRST_ISA_WITH_LARGE_PARAMS ? MAX_PARAM_BYTES
                                                                         : OLD_MAX_PARAM_BYTES);
}

static char *assemble_source(const struct unit *unit, const struct routine *kernel)
{
    struct text source = {0};

    text_append(&source, "#define DYNAMIC_SHARED_START %" PRIu32 "\n",
                unit->translation->dynamic_shared_start);
    for (unsigned number = 0; number < unit->routine_count; number++)
        text_append(&source, ROUTINE_HEAD ";\n", number);
    text_append(&source, "%sconst struct ptx_program ptx_program = {routine0, %s, &host};\n",
                unit->definitions.characters, kernel->can_pause ? "sizeof(struct frame0)" : "0");
    return source.characters;
}

static bool translate_unit(struct unit *unit, const struct symbol *symbol, int sm)
{
    struct translation *out = unit->translation;

    if (setjmp(*unit->parse.on_error))
        return false;

    const struct function *function = parse_routine(unit, symbol)->function;
    if (!lay_out_params(unit, function, sm))
        return false;

    const struct routine *kernel = unit_routine(unit, symbol);
    if (unit->shared_bytes > MAX_STATIC_SHARED_BYTES)
        return false;
    out->signature.static_shared_bytes = (uint32_t)unit->shared_bytes;
    out->signature.max_threads_per_block = MAX_THREADS_PER_BLOCK;
    if (function->max_threads > 0 && function->max_threads < MAX_THREADS_PER_BLOCK)
        out->signature.max_threads_per_block = (uint32_t)function->max_threads;
    out->dynamic_shared_start =
        (uint32_t)align_up(unit->shared_bytes, unit->dynamic_shared_alignment);
    out->local_bytes = (uint32_t)kernel->stack_bytes;
    out->source = assemble_source(unit, kernel);
    return true;
}

bool translate_kernel(const struct module_index *index, const struct symbol *kernel, int sm,
                      struct arena *arena, struct translation *out)
{
    struct arena scratch = {0};
    jmp_buf on_error;
    struct unit unit = {
        .parse = {.index = index, .arena = &scratch, .on_error = &on_error},
        .translation = out,
        .lasting_arena = arena,
        .dynamic_shared_alignment = 1,
    };

    *out = (struct translation){
        .signature.name = arena_copy(arena, kernel->name.characters, kernel->name.length),
    };

    bool is_valid = translate_unit(&unit, kernel, sm);
    free(unit.definitions.characters);
    arena_free(&scratch);
    return is_valid;
}
