/* report/hazard/footprint.h: which bytes a node of a concurrent graph writes. Its pointer does not
 * say: branches often work on different parts of one buffer. */
#pragma once

#include "report/hazard/uses.h"
#include "report/read/order.h"

/* A region that a node may use. */
struct node_use {
    const struct op *op; /* in the graph's first launch */
    uint32_t index;
    const struct region *region;
    struct span extent; /* up to its end, or else to the graph's next pointer */
    struct use use;
    uint8_t *written; /* a byte for each word of the region, once it has been traced */
    uint64_t written_words;
    bool kept_data; /* it was seen to leave a word alone that is not zero */
    bool traced;
};

struct branches {
    const struct run *run;
    const struct graph *graph;
    struct order order;
    struct node_use *accesses; /* by address */
    uint32_t count;
    const struct footprints *footprints;
};

/* What the whole run says. */
struct footprints {
    uint32_t *writers;           /* by owner: how many sites may write it */
    struct index_map rehearsals; /* by kernel and arguments: its first direct launch, plus 1 */
};

struct footprints footprints_learn(const struct run *run, const struct uses *uses);
void footprints_free(struct footprints *footprints);

/* Whether the writer surely writes some of `bytes`, or as good as all of them. */
bool writes_some(const struct branches *branches, struct node_use *writer, struct span bytes);
bool writes_all(const struct branches *branches, struct node_use *writer, struct span bytes);

/* Whether it has a thread for each element, and those that it was not seen to change are zeros, as
 * a ReLU stores over zeros. */
bool writes_all_but_zeros(const struct branches *branches, struct node_use *writer,
                          struct span bytes);

/* Whether probes saw both write the same word. */
bool write_same_word(const struct branches *branches, struct node_use *a, struct node_use *b);
