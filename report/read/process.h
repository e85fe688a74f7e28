/* report/read/process.h: which process a report is of, and what memory it shares with others. */
#pragma once

#include "report/read/fields.h"
#include "report/snapshot.h"

struct gpu {
    uint32_t context;
    uint32_t ordinal;
    char *uuid;
};

struct share {
    struct span span;
    uint64_t id; /* the same in every process that has this memory; 0 if it is not known */
};

/* A text that the report lacks is empty. */
struct process {
    uint32_t rank;
    uint32_t pid;
    char *family;
    char *started;
    char *command; /* its words, as JSON */
    struct gpu *gpus;
    uint32_t gpu_count;
    struct share *shares;
    uint32_t share_count;
};

/* `run` is the header's account of the process. */
void process_decode(struct process *process, struct fields *fields, const cJSON *run);
void process_add_gpu(struct process *process, struct fields *fields, const cJSON *record);
void process_add_share(struct process *process, struct fields *fields, const cJSON *record,
                       struct span span);
void process_free(struct process *process);

bool process_shares_address(const struct process *process, uint64_t address);
bool processes_may_share(const struct process *a, const struct process *b);
