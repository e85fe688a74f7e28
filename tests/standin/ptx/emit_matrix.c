/* Tensor-core instructions. Each lane hands in its fragments and pauses; matrix.c answers. */
#include "abi.h"
#include "emit.h"

#include <stdlib.h>

enum { ROW_BYTES = 16 };

static const struct operand *fragment(struct emitter *e, size_t index, size_t item, size_t count)
{
    const struct operand *operand = operand_at(e, index);

    if (operand->kind == OPERAND_VECTOR && operand->item_count == count)
        return &operand->items[item];
    if (count > 1)
        reject(e);
    return operand;
}

static void hand_in(struct emitter *e, size_t index, size_t count, size_t first_slot)
{
    for (size_t i = 0; i < count; i++)
        emit(e, "t->request.fragments[%zu] = %s; ", first_slot + i,
             read_bits(e, fragment(e, index, i, count), type_of("b32")));
}

static void take_back(struct emitter *e, size_t count)
{
    for (size_t i = 0; i < count; i++)
        write_bits(e, fragment(e, 0, i, count), code(e, "t->request.fragments[%zu]", i));
}

static void wait_for_whole_warp(struct emitter *e, const char *operation)
{
    emit(e, "t->request.operation = %s; t->request.members = ~0u; ", operation);
    emit_pause(e, "PTX_AT_WARP_OPERATION");
}

static const char *element_of(struct emitter *e, const struct type *type)
{
    static const struct choice elements[] = {
        {"f32", "PTX_MATRIX_F32"},
        {"tf32", "PTX_MATRIX_TF32"},
        {"f16", "PTX_MATRIX_F16"},
        {"bf16", "PTX_MATRIX_BF16"},
        {"s32", "PTX_MATRIX_S32"},
        {"s8", "PTX_MATRIX_S8"},
        {0},
    };

    for (const struct choice *element = elements; element->modifier; element++) {
        if (type == type_of(element->modifier))
            return element->meaning;
    }
    return reject(e);
}

static void emit_product(struct emitter *e)
{
    static const struct choice depths[] = {
        {"m16n8k4", "4"}, {"m16n8k8", "8"}, {"m16n8k16", "16"}, {"m16n8k32", "32"}, {0}};
    const struct type *sum = e->types[0];
    const struct type *factor = e->types[1];
    const char *depth = take_choice(e, depths);
    /* B has eight columns, spread over the warp's 32-bit registers. */
    size_t b_count = depth ? strtoul(depth, NULL, 10) * factor->bits / 128 : 0;
    size_t c_count = sum->bits / 8;

    if (b_count < 1 || b_count > 2 || c_count > 4 || factor != e->types[2] || sum != e->types[3] ||
        !take(e, "row") || !take(e, "col")) {
        reject(e);
        return;
    }
    expect_operands(e, 4);
    hand_in(e, 1, 2 * b_count, PTX_FRAGMENT_A);
    hand_in(e, 2, b_count, PTX_FRAGMENT_B);
    hand_in(e, 3, c_count, PTX_FRAGMENT_C);
    emit(e, "t->request.product = (struct ptx_product){%s, %s, %s}; ", element_of(e, factor),
         element_of(e, sum), depth);
    wait_for_whole_warp(e, "PTX_MATRIX_PRODUCT");
    take_back(e, c_count);
}

static void take_square_shape(struct emitter *e)
{
    if (!take(e, "m8n8") || e->types[0] != type_of("b16"))
        reject(e);
    expect_operands(e, 2);
}

/* Each eight lanes name the rows of one matrix. The addresses of the other lanes are not used. */
static void emit_row_transfer(struct emitter *e, bool is_load)
{
    unsigned count = take(e, "x4") ? 4 : take(e, "x2") ? 2 : take(e, "x1");
    enum space space = take_space(e);

    take_square_shape(e);
    if (count == 0)
        reject(e);
    emit(e, "t->request.selector = %d; ", take(e, "trans"));
    if (is_load) {
        /* Kernels count on this instruction to wait for the other lanes' stores. */
        wait_for_whole_warp(e, "PTX_SYNC");
        emit(e, "if (t->rank %% 32 < %u) __builtin_memcpy(t->request.fragments, %s, %d); ",
             8 * count, locate(e, operand_at(e, 1), space, ROW_BYTES, PTX_READ), ROW_BYTES);
        wait_for_whole_warp(e, "PTX_ROWS_TO_FRAGMENTS");
        take_back(e, count);
    } else {
        hand_in(e, 1, count, 0);
        wait_for_whole_warp(e, "PTX_FRAGMENTS_TO_ROWS");
        emit(e, "if (t->rank %% 32 < %u) __builtin_memcpy(%s, t->request.fragments, %d); ",
             8 * count, locate(e, operand_at(e, 0), space, ROW_BYTES, PTX_WRITE), ROW_BYTES);
        wait_for_whole_warp(e, "PTX_SYNC");
    }
}

static void emit_transposition(struct emitter *e)
{
    take_square_shape(e);
    if (!take(e, "trans"))
        reject(e);
    hand_in(e, 1, 1, 0);
    wait_for_whole_warp(e, "PTX_TRANSPOSE_FRAGMENTS");
    take_back(e, 1);
}

bool emit_matrix(struct emitter *e)
{
    if (is_opcode(e, "mma"))
        emit_product(e);
    else if (is_opcode(e, "ldmatrix") || is_opcode(e, "stmatrix"))
        emit_row_transfer(e, is_opcode(e, "ldmatrix"));
    else if (is_opcode(e, "movmatrix"))
        emit_transposition(e);
    else
        return false;
    if (!take(e, "sync") || !take(e, "aligned"))
        reject(e);
    return true;
}
