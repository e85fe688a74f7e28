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
    uint16_t weight;
    uint16_t weight_of_content; /* added where the contents are equal */
    bool sure;                  /* pair it at once if it meets its key and rows at the very start */
};

/* Calls `pair` for each pair. The weights are those of `b`. Equal rows and extents count for a
 * little, equal contents break ties, and after that earlier tokens win. Time is linear for long
 * inputs, which are paired through a sliding window. */
void sequence_pair(const struct token *a, uint32_t a_count, const struct token *b, uint32_t b_count,
                   void (*pair)(uint32_t a_op, uint32_t b_op, void *closure), void *closure);
