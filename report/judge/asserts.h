/* report/judge/asserts.h: what the phase asserts found, and what they left unchecked. */
#pragma once

#include "report/judge/verdict.h"

/* Adds the violations, unmatched rules and armed machines to a verdict on the values. A violation,
 * or a hazard in a graph, makes it a hazard, unless it is diverged. Rules that checked nothing keep
 * it from a match. */
void asserts_judge(struct verdict *verdict);
