/* report/hazard/ruling.h: what the replay run's hazards do to a verdict on the values. */
#pragma once

#include "report/judge/verdict.h"

/* Finds them. One that explains a divergence becomes its cause, the other sure ones are findings
 * of their own, and doubtful ones are notes. It leaves the outcome as it is. */
void hazards_judge(struct verdict *verdict);
