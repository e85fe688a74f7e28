/* report/judge/retake.h: why a run did not keep something, and the variables with which a second,
 * narrower run does. Each text is for the caller to free. */
#pragma once

#include "report/read/run.h"

/* Before and after, in a quarter of the ring, with room for the rest of the launch. */
#define LARGEST_VALUES (UINT64_C(192) << 20)

/* What the variables start with. They end their sentence. */
#define RETAKE_START "PHASESHIM_LEVEL=values "

/* Why the settings left the operation without probes, as a clause. NULL if they did not. */
char *why_excluded(const struct run *run, const struct op *op);

/* Why the region's values are not in `blob`, and what to do about it. */
char *why_not_kept(const struct run *run, const struct op *op, uint32_t region, uint64_t blob);

/* The same for all of an operation that was not probed. */
char *why_unprobed(const struct run *run, const struct op *op);

/* What a second run must keep: the values of regions up to `bytes`, in these steps. */
struct retake {
    uint64_t first_step;
    uint64_t last_step;
    uint64_t bytes;
    uint32_t watch;     /* a tensor's id, or 0 */
    const char *kernel; /* the name of the only kernel that matters; NULL for all */
};

/* "PHASESHIM_STEPS=7 ...", quoted for a shell. They work alone, and on top of the first run's. */
char *retake_variables(const struct run *run, struct retake retake);
