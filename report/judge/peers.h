/* report/judge/peers.h: continues the walk back on other ranks. A collective's inputs are there, so
 * it is wrong on every rank when one of them went wrong before it. */
#pragma once

#include "report/judge/verdict.h"

/* Where a verdict's root may only have been handed a difference, looks for the rank that left it in
 * shared memory, and makes that its finding. */
void peers_trace(struct verdict *verdicts, uint32_t count);

/* For two verdicts that are diverged. */
bool peers_went_wrong_sooner(const struct verdict *a, const struct verdict *b);
