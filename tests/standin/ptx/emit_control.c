/* Branches, calls, and the ways in which a thread ends. */
#include "emit.h"

#include <inttypes.h>

/* Enough for any vector access to a callee's variables. */
enum { STACK_ALIGNMENT = 32 };

struct call {
    const struct operand *results;
    const struct symbol *callee;
    const struct operand *arguments;
};

static void emit_goto(struct emitter *e, const struct operand *label)
{
    if (label->kind != OPERAND_LABEL)
        reject(e);
    emit(e, "goto label%" PRIu32 "; ", label->index);
}

static void emit_indexed_branch(struct emitter *e)
{
    const struct function *function = e->routine->function;
    const struct operand *label = operand_at(e, 1);

    if (label->kind != OPERAND_LABEL || label->index + 1 >= function->instruction_count) {
        reject(e);
        return;
    }

    const struct instruction *targets = &function->instructions[label->index + 1];
    emit(e, "switch (%s) { ", read_value(e, 0, type_of("u32")));
    for (size_t i = 0; i < targets->operand_count; i++) {
        emit(e, "case %zu: ", i);
        emit_goto(e, &targets->operands[i]);
    }
    emit(e, "default: host->trap(t); } ");
}

/* A pointer to a call's argument or result, which is a local variable of the caller. */
static const char *call_slot(struct emitter *e, const struct operand *list, size_t index,
                             uint64_t size)
{
    if (index >= list->item_count || list->items[index].kind != OPERAND_VARIABLE)
        return reject(e);

    const struct variable *slot = list->items[index].variable;
    if (slot->space != SPACE_LOCAL || slot->size < size)
        return reject(e);
    return code(e, "(t->local + stack + %" PRIu64 ")", slot->place);
}

static const char *scalar_slot(struct emitter *e, const struct operand *list, size_t index,
                               unsigned bits)
{
    return code(e, "*(u%u *)%s", bits, call_slot(e, list, index, bits / 8));
}

static void emit_system_call(struct emitter *e, const struct call *call)
{
    const struct operand *arguments = call->arguments;

    if (name_is(call->callee->name, "__assertfail")) {
        emit(e, "host->assert_failed(t, %s, %s, %s, %s); return PTX_EXITED; ",
             scalar_slot(e, arguments, 0, 64), scalar_slot(e, arguments, 1, 64),
             scalar_slot(e, arguments, 2, 32), scalar_slot(e, arguments, 3, 64));
    } else if (name_is(call->callee->name, "vprintf")) {
        emit(e, "%s = host->print(t, %s, %s); ", scalar_slot(e, call->results, 0, 32),
             scalar_slot(e, arguments, 0, 64), scalar_slot(e, arguments, 1, 64));
    } else if (name_is(call->callee->name, "cudaGraphSetConditional")) {
        emit(e, "host->set_conditional(t, %s, %s); ", scalar_slot(e, arguments, 0, 64),
             scalar_slot(e, arguments, 1, 32));
    } else {
        e->rejected_name = call->callee->name;
        reject(e);
    }
}

/* A callee that pauses makes its caller pause too, and its frame is part of the caller's. */
static void emit_invocation(struct emitter *e, const struct routine *callee, uint64_t stack_offset)
{
    if (!callee->can_pause) {
        emit(e, "if (routine%u(t, 0, stack + %" PRIu64 ")) return PTX_EXITED; ", callee->number,
             stack_offset);
        return;
    }

    unsigned point = add_resume_point(e);
    size_t site = (size_t)(e->instruction - e->routine->function->instructions);
    text_append(&e->callee_frames, "struct frame%u call%zu;\n", callee->number, site);
    emit(e, "f->call%zu.resume = 0; f->resume = %u; resume%u:; ", site, point, point);
    emit(e, "{ enum ptx_pause pause = routine%u(t, &f->call%zu, stack + %" PRIu64 "); ",
         callee->number, site, stack_offset);
    emit(e, "if (pause != PTX_RETURNED) return pause; } ");
}

static void emit_function_call(struct emitter *e, const struct call *call)
{
    const struct routine *callee = unit_routine(e->unit, call->callee);
    const struct function *function = callee->function;
    /* Never 0, so that endless recursion runs out of local memory before the host's stack. */
    uint64_t offset = align_up(e->routine->function->local_bytes + 1, STACK_ALIGNMENT);

    if (offset + callee->stack_bytes > e->routine->stack_bytes)
        e->routine->stack_bytes = offset + callee->stack_bytes;
    emit(e, "local_at(t, stack + %" PRIu64 ", 1); ", offset + function->local_bytes - 1);

    if (call->arguments->item_count != function->param_count)
        reject(e);
    for (size_t i = 0; i < function->param_count; i++) {
        const struct variable *param = function->params[i];

        emit(e, "__builtin_memcpy(t->local + stack + %" PRIu64 ", %s, %" PRIu64 "); ",
             offset + param->place, call_slot(e, call->arguments, i, param->size), param->size);
    }
    emit_invocation(e, callee, offset);
    if (function->result)
        emit(e, "__builtin_memcpy(%s, t->local + stack + %" PRIu64 ", %" PRIu64 "); ",
             call_slot(e, call->results, 0, function->result->size),
             offset + function->result->place, function->result->size);
}

static void emit_call(struct emitter *e)
{
    static const struct operand empty = {.kind = OPERAND_LIST};
    struct call call = {.results = &empty, .arguments = &empty};
    size_t next = 0;

    if (operand_at(e, next)->kind == OPERAND_LIST)
        call.results = operand_at(e, next++);
    call.callee = operand_at(e, next++)->function;
    if (next < e->instruction->operand_count)
        call.arguments = operand_at(e, next);

    if (!call.callee) {
        e->rejected_name = name_of("call through a pointer");
        reject(e);
    } else if (call.callee->kind == SYMBOL_FUNCTION) {
        emit_function_call(e, &call);
    } else {
        emit_system_call(e, &call);
    }
}

bool emit_control(struct emitter *e)
{
    if (is_opcode(e, "bra") || is_opcode(e, "brx") || is_opcode(e, "call") || is_opcode(e, "ret"))
        take(e, "uni");

    if (is_opcode(e, "bra"))
        emit_goto(e, operand_at(e, 0));
    else if (is_opcode(e, "brx") && take(e, "idx"))
        emit_indexed_branch(e);
    else if (is_opcode(e, "call"))
        emit_call(e);
    else if (is_opcode(e, "ret"))
        emit(e, "return PTX_RETURNED; ");
    else if (is_opcode(e, "exit"))
        emit(e, "return PTX_EXITED; ");
    else if (is_opcode(e, "trap") || is_opcode(e, "brkpt"))
        emit(e, "host->trap(t); return PTX_EXITED; ");
    else if (is_opcode(e, "nanosleep"))
        emit_pause(e, "PTX_POLLING"); /* the sleep may be as short as 0 */
    else if (is_opcode(e, "griddepcontrol"))
        e->modifier_count = 0; /* a grid starts only when those before it have ended */
    else
        return false;
    return true;
}
