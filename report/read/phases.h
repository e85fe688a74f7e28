/* report/read/phases.h: a report's state machines, and the asserts of theirs that failed. */
#pragma once

#include "report/read/fields.h"
#include "report/read/index_map.h"
#include "report/snapshot.h"

enum trigger { TRIGGER_KERNEL, TRIGGER_GRAPH, TRIGGER_RANGE, TRIGGER_COUNT };

extern const char *const trigger_names[TRIGGER_COUNT];

struct transition {
    enum trigger on;
    char *pattern;
    uint32_t line;
    bool matched;
};

struct machine {
    char *name;
    uint32_t id;
    bool from_rules; /* else it is a program's own checker */
    bool armed;
    bool fired;        /* a transition matched, or a checker was updated while armed */
    uint32_t armed_at; /* the number of operations before that */
    struct transition *transitions;
    uint32_t transition_count;
};

struct phase {
    char *text;
    bool is_number;
};

struct update {
    char *op;     /* NULL if there was no update */
    uint32_t tag; /* a checker's, else 0 */
    uint32_t replay;
    uint64_t step; /* 0 if it is not known */
    bool in_graph;
};

struct violation {
    char *machine;
    struct update by;
    struct update set_by;
    struct phase *expected;
    uint32_t expected_count;
    struct phase next;
    struct phase actual;
    bool trapped;
    struct span bytes; /* that two overlapping graphs both write; else empty */
};

struct phases {
    struct machine *machines;
    uint32_t machine_count;
    struct violation *violations;
    uint32_t violation_count;
    uint64_t more; /* violations that were only counted */

    /* A record may come before its machine's. */
    struct index_map armed_at; /* by id, plus 1 */
    struct index_map matched;  /* by id and transition */
};

/* False if the record is of no type that belongs here. */
bool phases_decode(struct phases *phases, struct fields *fields, const char *type,
                   const cJSON *record, uint32_t op_count);

/* After the last record. */
void phases_settle(struct phases *phases);
void phases_free(struct phases *phases);
