/* report/judge/alone.h: compares one run's replays with its own direct passes over the same inputs.
 *
 * The program may have meant the two to differ, through an argument or a state that no probe sees.
 * So a difference is a finding only with evidence that the graph lost a kernel or froze a value. */
#pragma once

#include "report/judge/verdict.h"

/* For a verdict whose two runs are the same one. Makes it `diverged`, or gives it an obstacle if a
 * difference has no such evidence. */
void alone_compare(struct verdict *verdict, struct tolerance tolerance);
