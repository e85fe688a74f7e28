/* report/judge/ruling.h: the verdicts on all processes of a run, and which one went wrong first. */
#pragma once

#include "report/judge/verdict.h"
#include "report/read/folder.h"

struct ruling {
    enum outcome outcome;
    struct verdict *verdicts; /* by rank and device */
    uint32_t count;
    uint32_t lead; /* the verdict that gives the outcome */
    bool of_folders;
    char **notes;
    uint32_t note_count;
};

struct ruling rule_on_reports(struct runs runs, struct tolerance tolerance);

/* `eager` is NULL to judge each process alone. On failure gives a sentence for the caller to free.
 */
char *rule_on_folders(struct folder *eager, struct folder *replay, struct tolerance tolerance,
                      struct ruling *ruling);

void ruling_free(struct ruling *ruling);
