#include "report/hazard/hazard.h"

#include <stdlib.h>

#include "report/hazard/rules.h"
#include "report/read/alloc.h"

enum cause hazard_cause(const struct graph_hazard *hazard)
{
    static const enum cause causes[HAZARD_KIND_COUNT] = {
        [HAZARD_ESCAPE] = CAUSE_NOT_CAPTURED,
        [HAZARD_FREED] = CAUSE_FREED_MEMORY,
        [HAZARD_HOST_BUFFER] = CAUSE_STALE_HOST_SOURCE,
        [HAZARD_DESTROYED] = CAUSE_DESTROYED_RESOURCE,
        [HAZARD_RACE] = CAUSE_RACE,
        [HAZARD_NOT_FINITE] = CAUSE_UNKNOWN,
    };

    return causes[hazard->kind];
}

static void name_after(struct graph_hazard *hazard, const struct op *op)
{
    hazard->op = op;
    hazard->name = op_name(hazard->run, op);
    hazard->label = op->site->label;
    hazard->step = op->step;
    hazard->replay = op->replay;
}

struct graph_hazard *hazard_add(struct survey *survey, enum hazard_kind kind, const struct op *op)
{
    struct graph_hazard *hazard = APPEND(survey->hazards.items, survey->hazards.count);

    *hazard = (struct graph_hazard){.kind = kind, .run = survey->run};
    if (op) {
        name_after(hazard, op);
        hazard->replays = 1;
        hazard->last_replay = op->replay;
    }
    return hazard;
}

void hazard_explain(struct graph_hazard *hazard, char *evidence, const char *advice)
{
    free(hazard->evidence);
    hazard->evidence = evidence;
    hazard->advice = advice;
}

const struct op *op_of_node(const struct run *run, const struct launch *launch,
                            const struct site *site)
{
    uint32_t low = launch->ops.begin;

    for (uint32_t high = launch->ops.end - 1; low < high;) {
        uint32_t middle = low + (high - low) / 2;

        if (run->ops[middle].site->node < site->node)
            low = middle + 1;
        else
            high = middle;
    }
    return &run->ops[low];
}

/* The launches of one graph while something that it needs was gone. */
struct exposed {
    const struct launch *first;
    const struct attempt *attempt; /* if there is no launch */
    uint32_t count;
    uint32_t last_replay;
    bool faulted;
};

static struct exposed find_exposed(const struct run *run, uint32_t graph_index,
                                   const struct release *release)
{
    const struct graph *graph = &run->graphs[graph_index];
    struct exposed exposed = {0};
    bool any = graph->launch_count && graph->last_launch >= release->at.launches;

    for (uint32_t i = any ? graph->first_launch : NO_OP; i < release->undone_at;
         i = run->launches[i].next_of_graph) {
        if (i < release->at.launches)
            continue;
        if (exposed.count++ == 0) {
            exposed.first = &run->launches[i];
            exposed.faulted =
                run->launches[i].unfinished && !(i && run->launches[i - 1].unfinished);
        }
        exposed.last_replay = run->launches[i].replay;
    }
    for (uint32_t i = 0; !exposed.count && i < run->releases.attempt_count; i++) {
        const struct attempt *attempt = &run->releases.attempts[i];

        if (attempt->graph == graph_index + 1 &&
            release < run->releases.items + attempt->releases &&
            attempt->at.launches < release->undone_at)
            return (struct exposed){NULL, attempt, 1, attempt->at.replays + 1, false};
    }
    return exposed;
}

static struct graph_hazard first_exposure(const struct run *run, struct exposure exposure,
                                          struct exposed exposed)
{
    const struct release *release = exposure.release;
    const struct site *site = exposure.site;
    struct graph_hazard hazard = {
        .kind = exposure.kind,
        .run = run,
        .name = site ? site_name(run, site) : exposure.name,
        .label = site            ? site->label
                 : exposed.first ? exposed.first->label
                                 : exposed.attempt->label,
        .step = exposed.first ? exposed.first->step : exposed.attempt->at.step,
        .replay = exposed.first ? exposed.first->replay : exposed.last_replay,
        .release = release,
        .doubt = exposed.faulted ? NULL : exposure.doubt,
        .family = mix(mix(release->kind, release->label.source), release->at.launches),
    };

    if (site && exposed.first)
        name_after(&hazard, op_of_node(run, exposed.first, site));
    return hazard;
}

struct graph_hazard *hazard_expose(struct survey *survey, struct exposure exposure)
{
    uint64_t release = (uint64_t)(exposure.release - survey->run->releases.items);
    uint64_t pair = (uint64_t)(exposure.graph + 1) << 32 | release;
    enum { UNSEEN, NOT_EXPOSED, DOUBTED, SURE };
    uint32_t seen = index_map_get(&survey->by_release, pair);

    if (seen == NOT_EXPOSED || seen == SURE || (seen == DOUBTED && exposure.doubt))
        return NULL;
    struct exposed exposed = find_exposed(survey->run, exposure.graph, exposure.release);

    *index_map_at(&survey->by_release, pair) = !exposed.count   ? NOT_EXPOSED
                                               : exposure.doubt ? DOUBTED
                                                                : SURE;
    if (!exposed.count)
        return NULL;
    uint32_t *found = index_map_at(&survey->by_release, release);

    if (!*found) {
        hazard_add(survey, exposure.kind, NULL);
        *found = survey->hazards.count;
    }
    struct graph_hazard *hazard = &survey->hazards.items[*found - 1];
    struct graph_hazard fresh = first_exposure(survey->run, exposure, exposed);

    if (hazard->release && !hazard->doubt && fresh.doubt)
        return NULL;
    bool replaces = !hazard->release || (hazard->doubt && !fresh.doubt);

    hazard->replays = (replaces ? 0 : hazard->replays) + exposed.count;
    hazard->last_replay = (uint32_t)larger(replaces ? 0 : hazard->last_replay, exposed.last_replay);
    if (!replaces && hazard->replay <= fresh.replay)
        return NULL;
    fresh.replays = hazard->replays;
    fresh.last_replay = hazard->last_replay;
    fresh.evidence = hazard->evidence;
    *hazard = fresh;
    return hazard;
}

static int rank_of(const struct graph_hazard *hazard)
{
    return hazard->doubt ? 2 : hazard->folded;
}

/* A NaN is more often the result of another hazard than its cause. */
static int by_precedence(const void *left, const void *right)
{
    const struct graph_hazard *a = left;
    const struct graph_hazard *b = right;
    const uint64_t keys[][2] = {
        {(uint64_t)rank_of(a), (uint64_t)rank_of(b)},
        {a->kind == HAZARD_NOT_FINITE, b->kind == HAZARD_NOT_FINITE},
        {a->replay, b->replay},
        {(uintptr_t)a->op, (uintptr_t)b->op},
        {a->kind, b->kind},
        {(uintptr_t)a->origin, (uintptr_t)b->origin},
        {(uintptr_t)a->release, (uintptr_t)b->release},
    };
    int order = 0;

    for (size_t i = 0; !order && i < sizeof keys / sizeof *keys; i++)
        order = order_of(keys[i][0], keys[i][1]);
    return order;
}

static void put_in_order(struct graph_hazards *hazards)
{
    if (hazards->count)
        qsort(hazards->items, hazards->count, sizeof *hazards->items, by_precedence);
    hazards->finding_count = 0;
    while (hazards->finding_count < hazards->count &&
           rank_of(&hazards->items[hazards->finding_count]) == 0)
        hazards->finding_count++;
}

/* One missing edge, or one shared buffer, leaves several pairs of nodes unordered on its bytes. */
static void join_races_on_same_bytes(struct graph_hazards *hazards)
{
    struct index_map firsts = {0};

    for (uint32_t i = 0; i < hazards->finding_count; i++) {
        struct graph_hazard *race = &hazards->items[i];

        if (race->kind != HAZARD_RACE)
            continue;
        uint32_t *first = index_map_at(&firsts, mix(race->bytes.begin, race->op->site->graph));
        uint64_t own = race->family;

        *first = *first ? *first : i + 1;
        uint64_t joined = hazards->items[*first - 1].family;

        for (uint32_t n = 0; own != joined && n < hazards->count; n++)
            if (hazards->items[n].kind == HAZARD_RACE && hazards->items[n].family == own)
                hazards->items[n].family = joined;
    }
    index_map_free(&firsts);
}

static void fold_families(struct graph_hazards *hazards)
{
    struct index_map firsts = {0};

    for (uint32_t i = 0; i < hazards->finding_count; i++) {
        struct graph_hazard *hazard = &hazards->items[i];
        uint32_t *first = index_map_at(&firsts, mix(hazard->family, hazard->kind));

        hazard->folded = *first != 0;
        if (*first)
            hazards->items[*first - 1].alike++;
        else
            *first = i + 1;
    }
    index_map_free(&firsts);
}

struct graph_hazards hazards_find(const struct run *run, const struct run *eager)
{
    static void (*const rules[])(struct survey *) = {
        find_escapes, find_freed_memory,     find_dead_host_buffers, find_destroyed_resources,
        find_races,   find_first_not_finite,
    };
    struct survey survey = {.run = run, .eager = eager};

    if (!run->graph_count)
        return survey.hazards;
    survey.uses = uses_learn(run);
    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++)
        rules[i](&survey);
    uses_free(&survey.uses);
    index_map_free(&survey.by_release);
    put_in_order(&survey.hazards);
    join_races_on_same_bytes(&survey.hazards);
    fold_families(&survey.hazards);
    put_in_order(&survey.hazards);
    return survey.hazards;
}

void hazards_free(struct graph_hazards *hazards)
{
    for (uint32_t i = 0; i < hazards->count; i++)
        free(hazards->items[i].evidence);
    free(hazards->items);
    *hazards = (struct graph_hazards){0};
}

static bool meet(struct span a, struct span b)
{
    return !is_empty(span_common(a, b));
}

static bool has_written(const struct op *op, struct span bytes)
{
    for (uint32_t r = 0; r < region_count(op); r++)
        if (has_bit(op->site->writes | op->site->code_writes, r) &&
            meet(certain_span(op, r), bytes))
            return true;
    return false;
}

static bool explains(const struct graph_hazard *hazard, const struct op *op, struct span bytes)
{
    bool is_its_node = hazard->op && hazard->op->site == op->site;

    if (hazard->replay > op->replay || hazard->kind == HAZARD_NOT_FINITE)
        return false;
    if (hazard->kind == HAZARD_RACE) {
        is_its_node |= hazard->origin->site == op->site;
        /* Where only the extents are open, the wrong input must be the shared one. */
        if (hazard->is_usual)
            return is_its_node && meet(hazard->bytes, bytes);
    }
    if (is_its_node && (is_empty(hazard->bytes) || (is_empty(bytes) && !hazard->doubt)))
        return true;
    return meet(hazard->bytes, bytes) ||
           (hazard->kind == HAZARD_ESCAPE && has_written(hazard->origin, bytes));
}

const struct graph_hazard *hazard_on(const struct graph_hazards *hazards, const struct op *op,
                                     struct span bytes)
{
    for (uint32_t i = 0; i < hazards->count; i++)
        if (explains(&hazards->items[i], op, bytes))
            return &hazards->items[i];
    return NULL;
}

void hazards_withdraw(struct graph_hazards *hazards, const struct graph_hazard *hazard)
{
    uint64_t family = hazard->family;
    enum hazard_kind kind = hazard->kind;

    for (uint32_t i = 0; i < hazards->count; i++)
        if (hazards->items[i].kind == kind && hazards->items[i].family == family)
            hazards->items[i].folded = true;
    put_in_order(hazards);
}
