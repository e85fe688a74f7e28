/* report/inspect/roles.h: which of an operation's regions are its inputs, and which its outputs. A
 * write can leave the bytes as they were, so a kernel's other launches show which it writes. */
#pragma once

#include "report/read/index_map.h"
#include "report/read/run.h"

enum role { ROLE_INPUT, ROLE_OUTPUT, ROLE_COUNT };

extern const char *const role_names[ROLE_COUNT];

/* Only so many launches of a kernel are looked at, the first that changed something. So one tensor
 * can be fetched without decoding the whole report. */
enum { TELLING_LAUNCHES = 16 };

/* The arguments through which each kernel was seen to write. */
struct habits {
    struct index_map written;
};

/* Regions by their number as an input or an output, in the order of the arguments. */
struct roles {
    uint8_t regions[ROLE_COUNT][MAX_REGIONS];
    uint32_t counts[ROLE_COUNT];
};

void habits_learn(const struct run *run, struct habits *habits);
void habits_free(struct habits *habits);

struct roles roles_of(const struct run *run, const struct habits *habits, const struct op *op);

/* A bit for each output that follows from the operation and its kernel's habits alone. Where there
 * is none, roles_of goes by the rest of the run. */
uint64_t evident_outputs(const struct run *run, const struct habits *habits, const struct op *op);

/* The region's number in that role, or -1. */
int role_number(const struct roles *roles, enum role role, int region);
