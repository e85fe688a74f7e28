/* report/judge/noise.h: how far rounding alone may move an output. Noise drifts and a bug jumps, so
 * an output's error is held against that of its inputs, or a few ulps if they are equal. */
#pragma once

#include "kernels/dtype.h"

/* Over the six operations before, noise was seen to grow 2.7 times, and a bug to jump 11. */
#define NOISE_GROWTH 5.0

/* The rounding error that some memory is known to carry. */
struct noise {
    double scaled;  /* an element's error over the larger of its size and its tensor's RMS */
    double typical; /* the length of the errors over that of the values */
    double absolute;
    double in_exponent;  /* `absolute`, of values that may be an exponential's argument */
    enum dtype coarsest; /* the least precise type that it has passed through */
    uint32_t origin;     /* the first slight difference that it came from, plus 1, or 0 */
    bool explained;      /* some of it has a known source, such as another order of summation */
    bool blind;          /* it has passed through work that was not probed */
    bool sketched; /* it was measured on digests, which show the typical error, not the worst */
};

/* Of memory whose digests differ as bfloat16 would by rounding, and whose type is not known. */
#define UNTYPED_NOISE ((struct noise){.coarsest = DTYPE_BFLOAT16, .blind = true})

/* How far an output differed between two eager runs. All 0 where that was not measured. */
struct spread {
    double scaled;
    double typical;
    bool exact; /* it was bit for bit the same in every step, and its kernel never varied */
};

/* The user's own test of an element. */
struct tolerance {
    double relative;
    double absolute;
    bool relative_given;           /* then that test is final */
    const struct surveys *surveys; /* from --noise, or NULL */
};

/* An element is wrong if it fails the tolerance and its scaled error exceeds `scaled` too. */
struct allowance {
    struct tolerance tolerance;
    double scaled;
    double least;    /* for the errors taken together, were the inputs equal */
    double uncapped; /* and were there no ceiling */
    double ceiling;  /* rounding never gets this far */
};

/* What the outputs compared so far have shown. */
struct noise_history {
    struct noise recent[6];
    unsigned count;
    struct noise worst;
};

/* What is known about an operation before its outputs are looked at. */
struct circumstances {
    struct tolerance tolerance;
    struct noise inputs;
    struct noise recent;
    struct spread measured;     /* of the output in question, or else the most around it */
    bool other_algorithm;       /* another kernel or grid, so another order of summation */
    bool takes_difference;      /* an input is wrong by more than rounding */
    enum dtype coarsest_region; /* of all that it touches */
    enum dtype coarsest_named;  /* in the kernel's name */
};

/* A summary of a float output's errors. */
struct error_profile {
    double scaled;
    double typical;
    double absolute;
    double breadth; /* how many elements carry the tensor's weight */
    double slope;   /* the share by which all values grew together, which rounding does not cause */
    bool has_negatives;
    bool exceeds_one;
    bool sketched;
};

double dtype_tolerance(enum dtype dtype);
/* How far noise that has no known source may go, as a typical error. */
double noise_drift_limit(enum dtype coarsest);
double noise_ceiling(enum dtype coarsest);
enum dtype coarser_dtype(enum dtype a, enum dtype b);

struct noise noise_merge(struct noise a, struct noise b);
struct noise noise_from_errors(struct error_profile error, enum dtype coarsest);
struct noise noise_times(struct noise noise, double factor);
void noise_history_add(struct noise_history *history, struct noise noise);
struct noise noise_history_recent(const struct noise_history *history);

/* Memory that was only inferred to hold `dtype` may hold pairs of something coarser. */
struct allowance allowance_for(const struct circumstances *circumstances, enum dtype dtype,
                               bool inferred);

static inline bool are_probabilities(struct error_profile error)
{
    return !error.has_negatives && !error.exceeds_one;
}

static inline bool errors_are_broad(struct error_profile error)
{
    /* With fewer elements than this, rounding errors do not average out. */
    return error.breadth >= 8;
}

static inline bool errors_move_together(struct error_profile error)
{
    return errors_are_broad(error) &&
           (error.slope > error.typical / 2 || -error.slope > error.typical / 2);
}

/* How many times an output's errors, taken together, exceed what its inputs' noise explains. That
 * finds a shift which is small in each element, where the worst rounding error is large. */
double collective_excess(const struct circumstances *circumstances, struct allowance allowance,
                         struct error_profile error);

/* The noise to assume in an output that could not be compared. */
struct noise noise_of_unseen(const struct circumstances *circumstances, enum dtype dtype);

/* Whether an error past the allowance is still its inputs' noise, magnified by a subtraction or an
 * exponential. */
bool noise_was_magnified(const struct circumstances *circumstances, struct allowance allowance,
                         struct error_profile error);

/* Whether it is plausible that these errors alone changed so many of the choices made from them. */
bool rounding_may_flip(struct error_profile scores, uint64_t flipped, uint64_t choices);
