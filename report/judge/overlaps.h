/* report/judge/overlaps.h: the built-in assert that graphs which write the same memory do not run
 * at the same time. Reading the same memory is no offence. */
#pragma once

#include "report/judge/verdict.h"

/* Adds a violation to the run's for each launch that started while such a graph was running. */
void overlaps_find(struct run *run, struct verdict *verdict);
