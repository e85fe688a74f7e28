/* report/cause/earlier.h: a root behind a finding that nothing explains. In coarse types, noise can
 * swallow a bug's first difference, and the error then stands out again some kernels or steps on.
 */
#pragma once

#include "report/cause/diagnose.h"

/* If the first finding is a victim of its inputs and has no origin, replaces it by an earlier
 * difference that has a cause. Gives the diagnosis of whichever stands. */
struct diagnosis earlier_find(struct verdict *verdict, struct examination *examination,
                              struct diagnosis first);
