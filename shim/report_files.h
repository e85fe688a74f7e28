/* shim/report_files.h: picks the report's path and claims its two files. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { FAMILY_SIZE = 48 };

struct report_files {
    /* The caller's. */
    char family[FAMILY_SIZE];
    uint64_t run_id;
    const char *opening; /* the report's first text, or NULL */

    char path[PATH_MAX];
    bool renamed; /* the path that was asked for is taken */
    int report_fd;
    int values_fd;
};

/* Replaces an earlier run's report, but never that of a live process or of the same family:
 * then the pid goes into the name. A pattern that names a folder gets a report per rank in it, and
 * missing folders are made. On failure `problem` says what went wrong and what to do. */
bool report_files_claim(const char *pattern, struct report_files *files, char *problem,
                        size_t problem_size);

/* The same for every process that one command started. */
void process_family(char family[FAMILY_SIZE]);

/* This process's rank in a distributed job, by its launcher's variables; 0 if it has none. */
unsigned long process_rank(void);
