#include <criterion/criterion.h>
#include <string.h>

#include "report/judge/sequence.h"

/* Long enough for several windows. */
enum { LONG = 12000, ROOM = 2 * LONG, WEIGHT = 100, PERIOD = 50, STRANGER = 1000 };

struct sequence {
    struct token tokens[ROOM];
    uint32_t count;
};

static struct sequence a, b;
static uint32_t partners[ROOM]; /* of `a`, plus 1 */
static uint32_t pair_count, next_a, next_b;

static struct token *add(struct sequence *sequence, uint32_t key)
{
    struct token *token = &sequence->tokens[sequence->count];

    *token = (struct token){.key = key, .op = sequence->count++, .weight = WEIGHT};
    return token;
}

static void spell(const char *a_keys, const char *b_keys)
{
    while (*a_keys)
        add(&a, (unsigned char)*a_keys++);
    while (*b_keys)
        add(&b, (unsigned char)*b_keys++);
}

static void note_pair(uint32_t a_op, uint32_t b_op, void *unused)
{
    (void)unused;
    if (a_op < next_a || b_op < next_b || a.tokens[a_op].key != b.tokens[b_op].key)
        cr_assert_fail("%u and %u are out of order or unlike", a_op, b_op);
    next_a = a_op + 1;
    next_b = b_op + 1;
    partners[a_op] = b_op + 1;
    pair_count++;
}

static uint32_t pair_up(void)
{
    sequence_pair((struct sequences){a.tokens, b.tokens, a.count, b.count, ENDS_ANYWHERE},
                  note_pair, NULL);
    return pair_count;
}

/* `wanted` has a character for each token of `a`: its partner's index, or a dash. */
static void expect_partners(const char *wanted)
{
    char found[16] = "";

    pair_up();
    for (uint32_t i = 0; i < a.count; i++)
        found[i] = (char)(partners[i] ? '0' + partners[i] - 1 : '-');
    cr_assert_str_eq(found, wanted, "got %s", found);
}

Test(sequence, an_empty_side_pairs_nothing)
{
    spell("abc", "");
    expect_partners("---");
}

Test(sequence, skips_what_either_side_lacks)
{
    spell("axbcd", "abycd");
    expect_partners("0-134");
}

Test(sequence, one_heavy_pair_beats_two_light_ones)
{
    spell("abc", "cab");
    b.tokens[0].weight = 3 * WEIGHT;
    expect_partners("--0");
}

Test(sequence, the_earlier_of_equals_wins)
{
    spell("xa", "aaa");
    expect_partners("-0");
}

Test(sequence, content_breaks_a_tie)
{
    spell("a", "aa");
    a.tokens[0].content = b.tokens[1].content = 7;
    expect_partners("1");
}

Test(sequence, extent_counts_for_more_than_content)
{
    spell("a", "aa");
    a.tokens[0].content = b.tokens[0].content = 7;
    a.tokens[0].extent = b.tokens[1].extent = 64;
    expect_partners("1");
}

Test(sequence, content_that_lags_does_not_shift_the_pairing)
{
    spell("aaaaa", "aaaaa");
    for (uint32_t i = 0; i < 4; i++)
        a.tokens[i].content = b.tokens[i + 1].content = i + 1;
    expect_partners("01234");
}

Test(sequence, content_with_a_weight_anchors)
{
    spell("aa", "aa");
    a.tokens[0].content = b.tokens[1].content = 7;
    b.tokens[1].weight_of_content = 2 * WEIGHT;
    expect_partners("1-");
}

Test(sequence, a_sure_token_pairs_at_once)
{
    spell("a", "aa");
    b.tokens[0].sure = true;
    b.tokens[1].weight = 2 * WEIGHT;
    expect_partners("0");
}

Test(sequence, long_periodic_runs_stay_in_step_past_strangers)
{
    static uint32_t twins[ROOM];
    uint32_t in_step = 0;

    for (uint32_t i = 0; i < LONG; i++) {
        if (i % 97 == 0)
            add(&a, STRANGER);
        if (i % 13 == 0)
            add(&b, STRANGER + 1);
        twins[add(&a, i % PERIOD)->op] = add(&b, i % PERIOD)->op + 1;
    }
    cr_assert_eq(pair_up(), LONG, "%u were paired", pair_count);
    for (uint32_t i = 0; i < a.count; i++)
        in_step += partners[i] == twins[i];
    cr_assert_eq(in_step, a.count);
}

static void add_strangers_then_work(struct sequence *sequence, uint32_t strangers)
{
    for (uint32_t i = 0; i < strangers + LONG; i++)
        add(sequence, i < strangers ? STRANGER : i - strangers + 2 * STRANGER);
}

Test(sequence, long_runs_meet_after_a_long_prelude_of_the_second)
{
    add_strangers_then_work(&a, 0);
    add_strangers_then_work(&b, LONG);
    cr_assert_eq(pair_up(), LONG, "%u were paired", pair_count);
}

Test(sequence, long_runs_meet_after_a_long_prelude_of_the_first)
{
    add_strangers_then_work(&a, LONG);
    add_strangers_then_work(&b, 0);
    cr_assert_eq(pair_up(), LONG, "%u were paired", pair_count);
}
