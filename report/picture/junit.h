/* report/picture/junit.h: test results as JUnit XML, in the form that Jenkins, GitLab and GitHub's
 * reporters read. Any bytes may be given as text; those that XML cannot hold are spelled out.
 *
 * Ownership: every text is copied. Start from a zeroed `struct junit`, and end with junit_free. */
#pragma once

#include <stdint.h>
#include <stdio.h>

enum junit_result { JUNIT_PASSED, JUNIT_FAILURE, JUNIT_ERROR, JUNIT_SKIPPED, JUNIT_RESULT_COUNT };

/* Each text but the name may be NULL. */
struct junit_case {
    const char *name;
    enum junit_result result;
    double seconds;
    const char *type;    /* of a failure or an error, as one word */
    const char *message; /* one line on why it did not pass */
    const char *details; /* the same at length */
    const char *output;  /* shown as its standard output */
};

struct junit {
    struct junit_suite *suites;
    uint32_t suite_count;
};

/* Cases and properties go to the suite that was added last. Its name is their class name too. */
void junit_add_suite(struct junit *junit, const char *name);
void junit_add_property(struct junit *junit, const char *name, const char *value);
void junit_add_case(struct junit *junit, const struct junit_case *test);

/* The caller checks `out` for errors. */
void junit_write(const struct junit *junit, FILE *out);
void junit_free(struct junit *junit);
