/* report/hazard/escape.c: work ran during a capture, outside the graph but on its memory. */
#include "report/hazard/rules.h"
#include "report/hazard/words.h"
#include "report/read/alloc.h"

/* A buffer that the stray and a node share, one of them writing. */
struct contact {
    const struct op *node;
    uint32_t region; /* the stray's */
    struct use stray_use;
    struct use node_use;
    int weight; /* 0 if there is none */
};

/* The node that lacks the stray's result is the one to name. */
static int weight_of(struct use stray, struct use node)
{
    if (!stray.is_plausible || !node.is_plausible || !(stray.writes || node.writes))
        return 0;
    bool feeds = stray.writes && (node.reads || !node.writes);

    return 1 + feeds + 2 * (is_sure(stray) && is_sure(node));
}

static void meet_node(const struct survey *survey, const struct op *stray, const struct op *node,
                      struct contact *best, bool *node_writes)
{
    for (uint32_t s = 0; s < region_count(stray); s++)
        for (uint32_t n = 0; n < region_count(node); n++) {
            /* Other threads go about their own work, but none has business in the graph's pool. */
            if (op_region(stray, s)->owner != op_region(node, n)->owner ||
                (stray->bystander && !op_region(stray, s)->captured) ||
                is_empty(span_common(certain_span(stray, s), certain_span(node, n))))
                continue;
            struct contact contact = {node, s, use_of(&survey->uses, stray->site, s),
                                      use_of(&survey->uses, node->site, n), 0};

            contact.weight = weight_of(contact.stray_use, contact.node_use);
            *node_writes |= contact.weight && contact.node_use.writes;
            if (contact.weight > best->weight)
                *best = contact;
        }
}

static bool repeats(const struct op *op, const struct op *stray, uint32_t region)
{
    return !in_graph(op) && !op->beside_capture && op_kind(op) == op_kind(stray) &&
           op->site->op.kernel == stray->site->op.kernel && region < region_count(op) &&
           op_region(op, region)->address == op_region(stray, region)->address;
}

/* What the program did with the stray's work from the graph's first launch on. */
struct history {
    uint32_t replays;
    uint32_t last_replay;
    uint32_t neglected; /* later launches before which it was not done again */
    bool was_rehearsed;
};

static struct history history_of(const struct run *run, const struct graph *graph,
                                 const struct op *stray, uint32_t region)
{
    struct history history = {0};
    bool done_again = true;

    for (const struct op *op = run->ops; op < stray; op++)
        history.was_rehearsed |= repeats(op, stray, region);
    for (uint32_t i = graph->first_launch; i < run->launch_count; i++) {
        const struct launch *launch = &run->launches[i];

        if (!launch->graph) {
            done_again |= repeats(&run->ops[launch->ops.begin], stray, region);
        } else if (run->graphs[launch->graph - 1].id == graph->id) {
            history.replays++;
            history.last_replay = launch->replay;
            history.neglected += !done_again;
            done_again = false;
        }
    }
    return history;
}

static uint32_t times_in_eager_run(const struct survey *survey, const struct op *stray)
{
    const struct run *eager = survey->eager;
    uint32_t count = 0;

    for (const struct op *op = eager->ops; op < eager->ops + eager->op_count && count < 2; op++)
        count +=
            op_kind(op) == op_kind(stray) && region_count(op) &&
            (op_kind(op) == OP_KERNEL ? strcmp(op_name(eager, op), op_name(survey->run, stray)) == 0
                                      : op_region(op, 0)->size == op_region(stray, 0)->size);
    return count;
}

static bool has_device_input(const struct survey *survey, const struct op *stray)
{
    for (uint32_t r = 0; r < region_count(stray); r++) {
        struct use use = use_of(&survey->uses, stray->site, r);

        if (use.reads || (use.is_plausible && !use.writes))
            return true;
    }
    return false;
}

static bool is_recaptured(const struct run *run, const struct graph *graph)
{
    for (const struct graph *other = run->graphs; other < run->graphs + run->graph_count; other++)
        if (other->id != graph->id && other->ancestor == graph->ancestor)
            return true;
    return false;
}

/* Why the program may have meant it to run outside the graph, or NULL. */
static const char *find_intent(const struct survey *survey, const struct graph *graph,
                               const struct op *stray, struct history history, bool node_writes)
{
    if (history.replays > 1 && !history.neglected)
        return "the program launches it again before each replay";
    if (history.replays > 1 && survey->eager && times_in_eager_run(survey, stray) == 1)
        return "the eager run launches it only once too";
    if (!node_writes && history.replays == 1 && is_recaptured(survey->run, graph))
        return "the graph is launched once, and then captured again";
    if (!node_writes && !history.was_rehearsed && !has_device_input(survey, stray))
        return "it may only set up a constant";
    return NULL;
}

static void check_stray(struct survey *survey, const struct graph *graph, const struct op *stray)
{
    const struct run *run = survey->run;
    struct stretch nodes = run->launches[graph->first_launch].ops;
    struct contact contact = {0};
    bool node_writes = false;

    for (uint32_t i = nodes.begin; i < nodes.end; i++)
        meet_node(survey, stray, &run->ops[i], &contact, &node_writes);
    if (!contact.weight)
        return;
    struct history history = history_of(run, graph, stray, contact.region);
    const char *intent = find_intent(survey, graph, stray, history, node_writes);
    struct graph_hazard *hazard = hazard_add(survey, HAZARD_ESCAPE, contact.node);
    bool sure = is_sure(contact.stray_use) && is_sure(contact.node_use);

    hazard->origin = stray;
    hazard->bytes = certain_span(stray, contact.region);
    hazard->replays = history.replays;
    hazard->last_replay = history.last_replay;
    hazard->doubt = intent ? intent : sure ? NULL : UNPROVEN_POINTER;
    hazard->is_usual = intent && history.replays > 1 && !history.neglected;
    hazard->family = mix(mix(op_kind(stray), stray->site->op.kernel), stray->site->label.source);
    hazard_explain(hazard,
                   must_format("It %s %s that %s %s. That ran once, during the capture, on a "
                               "stream that was not capturing, so the graph lacks it.",
                               use_words(contact.node_use),
                               region_words(op_region(stray, contact.region)).text,
                               op_words(run, stray).text, use_words(contact.stray_use)),
                   "Launch it on the capturing stream, or on one that waits for an event of that "
                   "stream and is waited for in turn.");
}

void find_escapes(struct survey *survey)
{
    const struct run *run = survey->run;
    struct index_map checked = {0};

    for (const struct graph *graph = run->graphs; graph < run->graphs + run->graph_count; graph++) {
        /* An edit gives a new graph, but no new capture. */
        if (!graph->launch_count ||
            (*index_map_at(&checked, (uint64_t)graph->id << 32 | graph->captures.begin))++)
            continue;
        for (uint32_t i = graph->captures.begin; i < graph->captures.end; i++) {
            const struct op *op = &run->ops[i];

            if (op->beside_capture && !in_graph(op) && op_kind(op) != OP_DOWNLOAD)
                check_stray(survey, graph, op);
        }
    }
    index_map_free(&checked);
}
