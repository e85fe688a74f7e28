/* report/judge/second_eager.h: reads the run that --noise names, and surveys it if it is fit. */
#pragma once

#include "report/judge/ruling.h"
#include "report/judge/survey.h"
#include "report/read/retype.h"

struct second_eager {
    const char *path;
    struct dtype_rules dtypes;
    struct tolerance tolerance;
};

/* Each gives NULL, or a sentence for the caller to free that says why the run is unfit. Either way
 * `surveys` is then given to surveys_free. `eager` is NULL where there is only a replay folder. */
char *second_eager_survey(const struct second_eager *second, struct runs runs,
                          struct surveys *surveys);
char *second_eager_survey_folder(const struct second_eager *second, struct folder *eager,
                                 struct folder *replay, struct surveys *surveys);

/* Says in each verdict's notes what was measured. */
void second_eager_note(struct ruling *ruling, const struct surveys *surveys);
