/* report/cause/phrases.h: the parts that sentences of evidence are made of. */
#pragma once

#include "report/cause/scene.h"

struct phrase {
    char text[320];
};

/* "in replay 2 (step 3)" */
struct phrase when_phrase(struct runs runs, const struct run *run, const struct op *op);

/* "tanh (model.py:31)", or "an upload". The place is left out if no line is known. */
struct phrase op_phrase(const struct run *run, const struct op *op);

/* Both, for an operation of the replay run. */
struct phrase event_phrase(struct runs runs, const struct op *op);

/* "It reads a [4, 32] float32 tensor" */
struct phrase reads_phrase(const struct lead *lead);

/* "last written before the capture", "that nothing has written" */
struct phrase last_written_phrase(const struct scene *scene, const struct lead *lead);

/* "Argument 3 is 0.5 in the eager run and 1 in the graph" */
struct phrase scalar_phrase(const struct scene *scene);

/* "The graph was captured in step 1 (serve.py:80) and launched from serve.py:95" */
struct phrase graph_phrase(const struct scene *scene);
