/* signatures/ptx/meaning.h: what each instruction but a call does to pointers. */
#pragma once

#include "signatures/ptx/instruction.h"

void meaning_add(struct flow *flow, const struct instruction *instruction);

/* For what is not understood: every operand may be read, kept and overwritten. */
void meaning_add_unknown(struct flow *flow, const struct instruction *instruction);
