/* report/judge/second_run.h: what a verdict could not see, and the variables with which a second,
 * narrower pair of runs does. */
#pragma once

struct verdict;

/* Each text is NULL if there is nothing to say. */
struct second_run {
    char *unseen; /* a sentence */
    char *eager;  /* the variables for each run */
    char *replay;
};

struct second_run second_run_for(const struct verdict *verdict);
void second_run_free(struct second_run *second_run);
