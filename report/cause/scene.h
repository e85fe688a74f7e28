/* report/cause/scene.h: what is known around a finding's first wrong operation, the victim. The
 * rules read it and nothing else. */
#pragma once

#include "report/judge/verdict.h"

enum { MOST_LEADS = 8, MOST_RELAUNCHES = 8 };

/* How far a piece of evidence, or a rule that rests on it, can be trusted. */
enum strength {
    STRENGTH_NONE,
    STRENGTH_POSSIBLE, /* enough for `also_possible`, and never the cause */
    STRENGTH_WEAK,
    STRENGTH_LIKELY,
    STRENGTH_SURE,
};

/* An operation, and one place in its memory. `op` is NULL if there is none. */
struct access_to {
    const struct op *op;
    const struct region *region;
    uint64_t address;
};

/* One element of an input that differs, and where it came from in each run. */
struct lead {
    enum strength strength;
    struct access_to eager_read;
    struct access_to read; /* the victim's, or that of a copy which only the replay run makes */
    struct access_to eager_write;
    struct access_to write;   /* the last one to `read` */
    struct writer writer;     /* the same operation, with its doubts */
    struct access_to partner; /* the write of `eager_write`'s partner, right or wrong */
    struct access_to twin;    /* where the replay run made the bytes of `eager_write` */
    bool delivered;           /* they were put at `read`, by the twin or by copies */
    bool in_step;             /* `eager_write` is part of the work that the graph stands for */
};

/* A by-value argument that the two runs give the victim differently. */
struct scalar {
    enum strength strength;
    uint32_t offset;
    bool is_float;
    bool is_wide; /* a parameter of 8 bytes */
    double eager;
    double replay;
};

struct scalars {
    struct scalar best; /* the likeliest to be the fault; its strength is NONE if none differs */
    uint32_t integers;  /* how many differ, and how many of those are larger in the graph */
    uint32_t larger;
    uint32_t new_integers; /* that were equal in all earlier launches */
    bool stops_short;      /* one counts the elements, and is smaller in the graph */
};

/* Something that is larger in one run: "its input has", 3, 4, "rows". */
struct size_gap {
    const char *subject; /* NULL if there is none */
    const char *unit;
    uint64_t eager;
    uint64_t replay;
};

struct scene {
    struct runs runs;
    const struct finding *finding;
    const struct reading *readings; /* by operation of the replay run */
    struct pair pair;
    const struct launch *launch; /* the victim's graph launch, or else the last one before it */
    struct stretch eager_span;   /* that launch's partners */
    const struct op *earlier[MOST_RELAUNCHES]; /* paired launches of its node, the nearest first */
    const struct op *later[MOST_RELAUNCHES];
    uint32_t earlier_count;
    uint32_t later_count;
    struct lead leads[MOST_LEADS];
    uint32_t lead_count;
    struct scalars scalars;
    struct size_gap shortfall; /* the graph has less than the eager run */
    struct size_gap padding;   /* or more */
};

void scene_open(const struct verdict *verdict, const struct reading *readings,
                const struct finding *finding, const struct difference *root, struct scene *scene);

/* The parts of that. */
void leads_gather(struct scene *scene, const struct difference *root);
void sizes_gather(struct scene *scene);
void scalars_gather(struct scene *scene);

/* Whether two words look like numbers that a program would pass, when they are read as floats. */
bool are_ordinary_numbers(double a, double b);

/* The launch of a node before or after this one, also across updates of its graph; or NULL. */
const struct op *relaunch_of(const struct run *run, const struct op *node, int direction);

/* From the first partner of a graph launch's nodes to the last; empty if none has one. */
struct stretch partners_span(const struct run *run, const struct launch *launch);

/* The eager region that stands for this region of a replay run's operation, or NULL. */
const struct region *eager_region_for(struct runs runs, const struct op *op,
                                      const struct region *region);

/* How many operations of a stretch are the same kernel, or kind of copy, as `like`. */
uint32_t count_alike(const struct run *run, struct stretch stretch, const struct run *like_run,
                     const struct op *like);

/* Whether what it writes depends on other device memory. A fill's or an upload's does not. */
bool reads_other_memory(const struct access_to *write);

/* The region through which a kernel may write one of the reader's that was too large to probe, or
 * NULL. */
const struct region *unseen_write_to(const struct op *kernel, const struct op *reader,
                                     uint32_t region);

/* Whether the last writer's partner wrote to another place of the buffer that is read, as in
 * `cache[step] = x`, while the node keeps to the place that it was captured with. */
bool writes_at_frozen_offset(const struct scene *scene, const struct lead *lead);

/* Whether the region's owner is one buffer, and not an arena of many. */
bool owner_is_buffer(const struct run *run, const struct region *region);

static inline const struct op *eager_partner(struct runs runs, const struct op *op)
{
    return op->partner == NO_OP ? NULL : &runs.eager->ops[op->partner];
}

static inline const struct graph *scene_graph(const struct scene *scene)
{
    return scene->launch ? &scene->runs.replay->graphs[scene->launch->graph - 1] : NULL;
}

static inline uint32_t region_index(const struct op *op, const struct region *region)
{
    return (uint32_t)(region - op->site->op.regions);
}

/* A node that is launched as in the eager run, on the same inputs, so it has others besides. */
static inline bool is_unexplained(const struct scene *scene)
{
    return in_graph(scene->pair.replay) && op_kind(scene->pair.replay) == OP_KERNEL &&
           pair_launched_alike(&scene->pair) && scene->finding->inputs.state <= INPUTS_ROUNDED &&
           scene->scalars.best.strength < STRENGTH_WEAK;
}

/* The right bytes got there, and something else was written over them. */
static inline bool was_overwritten(const struct lead *lead)
{
    return lead->delivered && lead->write.op > lead->twin.op;
}

/* The replay run never made the bytes that the eager run read. */
static inline bool is_missing_write(const struct lead *lead)
{
    return lead->eager_write.op && !lead->twin.op;
}

/* The host did refresh them for this launch, and only the eager run then worked on them. */
static inline bool lacks_first_stage(const struct scene *scene, const struct lead *lead)
{
    const struct op *write = lead->write.op;

    return is_missing_write(lead) && op_kind(lead->eager_write.op) == OP_KERNEL && write &&
           !in_graph(write) && !write->warm_up && write->partner != NO_OP &&
           (!scene->earlier_count || write > scene->earlier[0]) &&
           reads_other_memory(&lead->eager_write);
}

/* They were made, but somewhere else, and no node made something else of them for the victim. */
static inline bool went_elsewhere(const struct lead *lead)
{
    return lead->twin.op && !lead->delivered &&
           !(lead->write.op > lead->twin.op && lead->write.op->partner == NO_OP &&
             in_graph(lead->write.op));
}
