/* report/picture/overlay.h: a region of each run, laid over the other element by element. */
#pragma once

#include "report/judge/verdict.h"

/* In rising order of what a cell of a heat map must not lose. */
enum likeness {
    LIKENESS_UNSEEN,
    LIKENESS_PADDING, /* only the replay has it */
    LIKENESS_EQUAL,
    LIKENESS_CLOSE,
    LIKENESS_UNCOUNTED, /* it differs much, and the verdict does not count it */
    LIKENESS_MISSING,   /* only the eager run has it */
    LIKENESS_WRONG,
};

/* One element with its values, or a chunk of them that has only digests. */
struct sample {
    uint64_t index; /* in the frame */
    uint64_t count;
    enum likeness likeness;
    double error; /* scaled as a reading's */
    uint64_t eager_bits;
    uint64_t replay_bits;
};

struct overlay {
    const struct comparison *comparison;
    struct content eager;
    struct content replay;
    struct region frame; /* the replay's region if that is padded, else the eager one */
    bool frame_is_replays;
    bool has_values;
    uint64_t elements; /* of the frame that are shown, which leaves out a far end of no interest */
    uint8_t *written;  /* a mask of the eager region, or NULL for all */
    double scale;
    double least_wrong;
};

enum overlay_subject { OVERLAY_OUTPUT, OVERLAY_INPUT };

/* False, with nothing to close, if either run lacks the snapshot or they do not line up. */
bool overlay_open(struct overlay *overlay, struct runs runs, const struct finding *finding,
                  enum overlay_subject subject);
void overlay_close(struct overlay *overlay);

typedef void sample_visitor(const struct sample *sample, void *closure);

/* Visits each element of the frame once. */
void overlay_walk(const struct overlay *overlay, sample_visitor *visit, void *closure);

/* The element that the verdict names. */
uint64_t overlay_worst(const struct overlay *overlay);
