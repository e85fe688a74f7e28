/* signatures/ptx/typing.h: the element type of a load or store. The instruction's own type says
 * little, since compilers move floats as bits and programs move anything as float4. What counts is
 * the arithmetic that the value comes from or goes to. */
#pragma once

#include "kernels/dtype.h"
#include "signatures/ptx/instruction.h"

enum evidence {
    EVIDENCE_NONE,       /* it uses no value as a number, and hides none */
    EVIDENCE_BITS,       /* it may be doing anything */
    EVIDENCE_COPY,       /* its operands hold the same kind of value */
    EVIDENCE_SUM,        /* as integers they may be pointers, or floats that are being rounded */
    EVIDENCE_PRODUCT,    /* its factors are numbers */
    EVIDENCE_COMPARISON, /* a sum's, of all but the result */
    EVIDENCE_CONVERSION,
};

void typing_observe(struct flow *flow, const struct instruction *instruction,
                    enum evidence evidence);

/* Once all instructions have been observed. */
enum dtype typing_of_access(struct flow *flow, const struct access *access);
