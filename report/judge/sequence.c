#include "report/judge/sequence.h"

#include <stdlib.h>

#include "report/read/alloc.h"
#include "report/read/index_map.h"
#include "report/read/store.h"
#include "report/records.h"

enum {
    FEW_CELLS = 1 << 22, /* so few that the whole is planned at once */
    MAX_CELLS = 1 << 26,
    NARROWEST_WINDOW = 128,
    WIDEST_WINDOW = 1 << 13,
    WEIGHT_OF_ROWS = 10,
    WEIGHT_OF_EXTENT = 8,
};

/* A score has three ranks, each worth more than a window can gather of the next: weight, equal
 * contents, and not skipping. */
#define UNIT_OF_CONTENT (INT64_C(1) << 20)
#define UNIT_OF_WEIGHT (UNIT_OF_CONTENT * 4 * WIDEST_WINDOW)

enum move { MOVE_PAIR, MOVE_SKIP_A, MOVE_SKIP_B };

/* The start of what is left, and the best first move from each pair of positions in it. */
struct window {
    size_t rows;
    size_t columns;
    uint8_t *moves;
};

struct progress {
    size_t rows;
    size_t columns;
    size_t pairs;
    size_t sure_pairs;
};

static int64_t score(const struct token *a, const struct token *b)
{
    bool same_content = a->content && a->content == b->content;
    int64_t weight = b->weight + (a->rows == b->rows ? WEIGHT_OF_ROWS : 0) +
                     (a->extent == b->extent ? WEIGHT_OF_EXTENT : 0) +
                     (same_content ? b->weight_of_content : 0);

    if (b->weight == 0)
        return ((a->rows == b->rows) + (a->extent == b->extent) + same_content) * UNIT_OF_CONTENT;
    return weight * UNIT_OF_WEIGHT + same_content * UNIT_OF_CONTENT;
}

static struct window plan_window(const struct sequences *left, size_t rows, size_t columns)
{
    const struct token *a = left->a;
    const struct token *b = left->b;
    struct window window = {rows, columns, must_alloc(rows, columns)};
    int64_t *best = must_alloc(columns + 1, sizeof *best);
    bool closed =
        left->ending == ENDS_TOGETHER && rows == left->a_count && columns == left->b_count;
    int64_t unit_of_cost = closed ? 0 : UNIT_OF_WEIGHT;

    for (size_t i = rows; i-- > 0;) {
        int64_t diagonal = 0;

        for (size_t j = columns; j-- > 0;) {
            int64_t paired = a[i].key == b[j].key ? diagonal + score(&a[i], &b[j]) : INT64_MIN;
            int64_t without_a = best[j] - a[i].skip_cost * unit_of_cost - (best[j] > 0);
            int64_t without_b = best[j + 1] - b[j].skip_cost * unit_of_cost - (best[j + 1] > 0);
            int64_t skipped = without_a > without_b ? without_a : without_b;
            enum move skip = without_a > without_b ? MOVE_SKIP_A : MOVE_SKIP_B;

            diagonal = best[j];
            best[j] = paired >= skipped ? paired : skipped;
            window.moves[i * columns + j] = paired >= skipped ? MOVE_PAIR : skip;
        }
    }
    free(best);
    return window;
}

/* Near a window's edge the plan does not know what follows, so only half of it is followed.
 * Without `pair` this only counts. */
static struct progress follow(const struct sequences *left, const struct window *window,
                              void (*pair)(uint32_t, uint32_t, void *), void *closure)
{
    size_t rows = window->rows < left->a_count ? window->rows / 2 : window->rows;
    size_t columns = window->columns < left->b_count ? window->columns / 2 : window->columns;
    struct progress at = {0};

    while (at.rows < rows && at.columns < columns) {
        enum move move = window->moves[at.rows * window->columns + at.columns];

        if (move == MOVE_PAIR && pair)
            pair(left->a[at.rows].op, left->b[at.columns].op, closure);
        at.pairs += move == MOVE_PAIR;
        at.sure_pairs += move == MOVE_PAIR && left->b[at.columns].sure;
        at.rows += move != MOVE_SKIP_B;
        at.columns += move != MOVE_SKIP_A;
    }
    return at;
}

/* A narrow window will do if most of what it passes is paired, and with more than a warm-up. */
static struct window find_window(const struct sequences *left)
{
    uint64_t cells = (uint64_t)left->a_count * left->b_count;

    for (size_t width = NARROWEST_WINDOW; cells > FEW_CELLS && width < WIDEST_WINDOW; width *= 4) {
        struct window window =
            plan_window(left, smaller(left->a_count, width), smaller(left->b_count, width));
        struct progress progress = follow(left, &window, NULL, NULL);

        if (2 * progress.sure_pairs >= larger(progress.rows, progress.columns))
            return window;
        free(window.moves);
    }
    size_t rows = smaller(left->a_count, larger(WIDEST_WINDOW, MAX_CELLS / left->b_count));

    return plan_window(left, rows, smaller(left->b_count, MAX_CELLS / rows));
}

static void advance(struct sequences *left, size_t rows, size_t columns)
{
    left->a += rows;
    left->b += columns;
    left->a_count -= (uint32_t)rows;
    left->b_count -= (uint32_t)columns;
}

static void pair_all(struct sequences left, void (*pair)(uint32_t, uint32_t, void *), void *closure)
{
    for (; left.a_count && left.b_count && left.a->key == left.b->key &&
           left.a->rows == left.b->rows && left.b->sure;
         advance(&left, 1, 1))
        pair(left.a->op, left.b->op, closure);

    while (left.a_count && left.b_count) {
        struct window window = find_window(&left);
        struct progress progress = follow(&left, &window, pair, closure);

        /* Where nothing meets, the longer one is likelier to have a prelude. */
        if (progress.pairs)
            advance(&left, progress.rows, progress.columns);
        else if (left.a_count > left.b_count)
            advance(&left, (window.rows + 1) / 2, 0);
        else
            advance(&left, 0, (window.columns + 1) / 2);
        free(window.moves);
    }
}

/* A copy, for store_free, without the tokens that nothing in `others` could pair with. */
static struct token *keep_pairable(const struct token *tokens, uint32_t *count,
                                   const struct token *others, uint32_t other_count)
{
    struct token *kept = store_alloc(*count, sizeof *kept);
    struct index_map keys = {0};
    uint32_t total = *count;

    for (uint32_t i = 0; i < other_count; i++)
        *index_map_at(&keys, others[i].key) = 1;
    *count = 0;
    for (uint32_t i = 0; i < total; i++)
        if (index_map_get(&keys, tokens[i].key))
            kept[(*count)++] = tokens[i];
    index_map_free(&keys);
    return kept;
}

void sequence_pair(struct sequences sequences,
                   void (*pair)(uint32_t a_op, uint32_t b_op, void *closure), void *closure)
{
    struct token *a =
        keep_pairable(sequences.a, &sequences.a_count, sequences.b, sequences.b_count);
    struct token *b = keep_pairable(sequences.b, &sequences.b_count, a, sequences.a_count);

    sequences.a = a;
    sequences.b = b;
    pair_all(sequences, pair, closure);
    store_free(a);
    store_free(b);
}
