/* report/cause/further.h: bugs after the first. Whatever can be traced to an earlier difference is
 * its consequence, and folds under it. */
#pragma once

#include "report/cause/diagnose.h"

/* For a verdict that has its first finding. It takes the examination some steps further, so the
 * verdict must have all else that it needs of that. */
void further_find(struct verdict *verdict, struct examination *examination, struct diagnosis first);

/* For a verdict that a near tie excused. Looks, to the end of that step, for a bug that does not
 * follow from the tie and has a cause, and makes it the survivor. */
bool further_find_beside_tie(struct verdict *verdict, struct examination *examination);
