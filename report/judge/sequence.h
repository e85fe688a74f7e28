/* report/judge/sequence.h: the heaviest pairing of two sequences that keeps both in order. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What pairing needs to know of an operation. */
struct token {
    uint64_t content; /* 0 where none was seen */
    uint64_t extent;  /* stands for the sizes of its regions */
    uint64_t rows;    /* and this for the lengths of their rows, which padding leaves alone */
    uint32_t key;     /* only equal keys pair */
    uint32_t op;
    uint16_t weight;            /* with 0, all its likeness only breaks ties */
    uint16_t weight_of_content; /* added where the contents are equal */
    uint16_t skip_cost;         /* for passing it over while the other sequence has more */
    bool sure;                  /* pair it at once, if its like is next in the other sequence */
};

/* In steps that repeat, a sequence with some to spare could skip whole steps for nothing. Skip
 * costs prevent that, and are not needed where both are known to end at the same point. */
enum ending { ENDS_TOGETHER, ENDS_ANYWHERE };

struct sequences {
    const struct token *a;
    const struct token *b;
    uint32_t a_count;
    uint32_t b_count;
    enum ending ending;
};

/* Calls `pair` for each pair, in order. The weights are those of `b`. Equal rows and extents count
 * for a little, equal contents break ties, and after that earlier tokens win. Long inputs are
 * paired through a sliding window, in linear time. */
void sequence_pair(struct sequences sequences,
                   void (*pair)(uint32_t a_op, uint32_t b_op, void *closure), void *closure);
