/* report/judge/survey.h: each operation's own noise, as a second eager run shows it (--noise). */
#pragma once

#include "report/judge/noise.h"
#include "report/judge/pair.h"

struct survey {
    const struct run *eager; /* whose operations it describes */
    char *path;              /* of the second run */
    struct sample *samples;  /* by eager operation, and then by region */
    uint32_t *first_samples; /* by eager operation, with one more for the end */
    uint32_t sample_count;
    uint32_t kernel_outputs;
    uint32_t noisy_outputs; /* of those */
    uint64_t last_step;     /* where a choice that rounding flipped ended it, or 0 */
};

/* One for each process. */
struct surveys {
    struct survey *items;
    uint32_t count;
};

/* Of two aligned eager runs, up to the operation `end`. */
struct survey survey_take(struct runs runs, uint32_t end);
void survey_free(struct survey *survey);
void surveys_free(struct surveys *surveys);

/* NULL if there is none, as there is none without --noise. */
const struct survey *survey_of(const struct surveys *surveys, const struct run *eager);

/* These take a NULL survey too, which has measured nothing. */
struct spread survey_output(const struct survey *survey, uint32_t op, uint32_t region);
/* The most in any output of the operation, or of those that wrote its inputs. */
struct spread survey_surroundings(const struct survey *survey, const struct op *op);
