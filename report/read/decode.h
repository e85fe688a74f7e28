/* report/read/decode.h: turns a report's records, one after another, into a run. */
#pragma once

#include "report/read/fields.h"
#include "report/read/index_map.h"
#include "report/read/run.h"

struct decoder {
    struct run *run;
    struct skim *skim; /* NULL to decode every record */
    struct fields fields;
    size_t bad_offset; /* of the record that holds fields.bad */
    bool too_many_ops; /* that is what is bad about it */

    /* From the report's ids to the run's indices, plus 1. */
    struct index_map kernels;
    struct index_map graphs;
    struct index_map owners;

    struct stretch capture;  /* the operations beside the last one */
    struct stretch captures; /* and beside all since the last instantiation before that one */
    uint32_t open_captures;
    bool awaits_instantiation;
    uint32_t open_graph;     /* whose nodes are being listed, plus 1 */
    uint32_t next_of_launch; /* the first operation of the last launch that has no `ran` yet */
    uint32_t unmarked_since; /* the first operation that a capture may yet show to be a warm-up */
};

/* A visitor for document_read. It ignores everything after the first bad record. */
void decode_record(const cJSON *record, size_t offset, void *decoder);
void decoder_free(struct decoder *decoder);
