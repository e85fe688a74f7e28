/* report/inspect/statistics.h: a tensor's values in a few numbers. */
#pragma once

#include "report/inspect/tensor.h"

struct statistics {
    /* Of values, all of these are known; of digests of floats, only `largest` and `rms`. */
    enum snapshot_form form;
    uint64_t elements;
    uint64_t nans;
    uint64_t infinities;
    uint64_t zeros;
    /* Over the finite elements, if there is one. */
    bool has_finite;
    uint64_t min_bits;
    uint64_t max_bits;
    double mean;
    double rms;
    double largest; /* in magnitude */
};

/* For a tensor that is loaded. */
struct statistics statistics_of(const struct tensor *tensor);
