#include "report/judge/sequence.h"

#include <stdlib.h>

#include "report/read/alloc.h"
#include "report/records.h"

enum {
    MAX_CELLS = 1 << 26,
    SHORTEST_WINDOW = 2048,
    WEIGHT_OF_ROWS = 10,
    WEIGHT_OF_EXTENT = 8,
    TIE_BREAKS_PER_WEIGHT = 1 << 24, /* more than a window holds, so they never add up to one */
};

enum move { MOVE_PAIR, MOVE_SKIP_A, MOVE_SKIP_B };

static int64_t score(const struct token *a, const struct token *b)
{
    bool same_content = a->content && a->content == b->content;
    int64_t weight = b->weight + (a->rows == b->rows ? WEIGHT_OF_ROWS : 0) +
                     (a->extent == b->extent ? WEIGHT_OF_EXTENT : 0) +
                     (same_content ? b->weight_of_content : 0);

    return weight * TIE_BREAKS_PER_WEIGHT + same_content;
}

/* The best first move from each pair of positions, for the caller to free. */
static uint8_t *plan_moves(const struct token *a, size_t rows, const struct token *b,
                           size_t columns)
{
    uint8_t *moves = must_alloc(rows, columns);
    int64_t *best = must_alloc(columns + 1, sizeof *best);

    for (size_t i = rows; i-- > 0;) {
        int64_t diagonal = 0;

        for (size_t j = columns; j-- > 0;) {
            int64_t paired = a[i].key == b[j].key ? diagonal + score(&a[i], &b[j]) : -1;
            int64_t skipped = best[j] > best[j + 1] ? best[j] : best[j + 1];
            enum move skip = best[j] > best[j + 1] ? MOVE_SKIP_A : MOVE_SKIP_B;

            diagonal = best[j];
            best[j] = paired >= skipped ? paired : skipped;
            moves[i * columns + j] = paired >= skipped ? MOVE_PAIR : skip;
        }
    }
    free(best);
    return moves;
}

void sequence_pair(const struct token *a, uint32_t a_count, const struct token *b, uint32_t b_count,
                   void (*pair)(uint32_t a_op, uint32_t b_op, void *closure), void *closure)
{
    for (; a_count && b_count && a->key == b->key && a->rows == b->rows && b->sure;
         a_count--, b_count--)
        pair(a++->op, b++->op, closure);

    while (a_count && b_count) {
        size_t rows = smaller(a_count, larger(SHORTEST_WINDOW, MAX_CELLS / b_count));
        size_t columns = smaller(b_count, MAX_CELLS / rows);
        uint8_t *moves = plan_moves(a, rows, b, columns);
        /* Near a window's edge the plan does not know what follows, so only half is kept. */
        size_t kept_rows = rows < a_count ? rows / 2 : rows;
        size_t kept_columns = columns < b_count ? columns / 2 : columns;
        size_t i = 0;
        size_t j = 0;

        while (i < kept_rows && j < kept_columns) {
            enum move move = moves[i * columns + j];

            if (move == MOVE_PAIR)
                pair(a[i].op, b[j].op, closure);
            i += move != MOVE_SKIP_B;
            j += move != MOVE_SKIP_A;
        }
        free(moves);
        a += i;
        b += j;
        a_count -= (uint32_t)i;
        b_count -= (uint32_t)j;
    }
}
