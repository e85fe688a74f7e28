/* shim/rules/rules.h: a file of phase rules, as data. docs/phase-asserts.md has the format. */
#pragma once

#include <stdint.h>

#include "report/json_source.h"

enum { MAX_PHASES = 64 };

enum rule_event { ON_KERNEL, ON_GRAPH, ON_RANGE, RULE_EVENT_COUNT };

extern const char *const rule_event_names[RULE_EVENT_COUNT];

struct rule_transition {
    enum rule_event on;
    char *pattern;
    uint32_t graph;    /* the number of the one graph that is meant, or 0 */
    uint64_t expected; /* a bit for each phase */
    uint8_t next;
    unsigned line;
    bool matched;
};

struct rule_machine {
    char *name;
    bool waits_for_replay;
    bool traps;
    bool muted;
    uint32_t phase_count;
    char *phases[MAX_PHASES]; /* the initial one first */
    uint32_t transition_count;
    struct rule_transition *transitions;
};

struct rules {
    uint32_t machine_count;
    struct rule_machine *machines;
};

/* On failure there are no rules, and `source` holds the complaint. */
bool rules_decode(struct json_source *source, struct rules *rules);
void rules_free(struct rules *rules);
