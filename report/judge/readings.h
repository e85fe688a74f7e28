/* report/judge/readings.h: what the comparison measured at each operation, and the way that a
 * difference took. No verdict depends on them; they are kept for the pictures. */
#pragma once

#include "report/judge/survival.h"

/* Of an operation's gravest output. */
struct reading {
    float error;       /* scaled as in `struct noise`; infinite where it is no matter of degree */
    uint32_t replay;   /* the replay run's operation, or NO_OP */
    uint8_t agreement; /* NOT_COMPARED also if it has no output */
    uint8_t check;
    bool examined;
};

enum { MOST_HOPS = 8, LAST_HOPS = 3 };

/* The shortest chain of readers from a wrong output to where it came to count. */
struct path {
    uint32_t hops[MOST_HOPS]; /* eager operations, from the first wrong one on */
    uint32_t hop_count;
    uint32_t left_out;     /* before the LAST_HOPS last ones */
    uint32_t reached;      /* later operations that the difference got to, by any way */
    bool last_is_untraced; /* no link leads to the last hop */
};

struct examination;

double comparison_error(const struct comparison *comparison);
struct reading reading_of(const struct turn *turn);

/* Copies the examination's into `*kept`, which is indexed by the replay run's operations, and is
 * allocated if it is NULL. */
void readings_keep(const struct examination *examination, struct reading **kept);

struct path path_of(const struct trail *trail, struct survivor survivor);
