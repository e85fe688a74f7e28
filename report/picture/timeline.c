#include "report/picture/timeline.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "report/picture/account.h"
#include "report/picture/captions.h"
#include "report/picture/route.h"
#include "report/picture/schedule.h"
#include "report/picture/standing.h"
#include "report/picture/trace_writer.h"
#include "report/read/alloc.h"
#include "report/read/names.h"
#include "report/render/whereabouts.h"

/* A counter cannot show the logarithm of 0 or of infinity. */
#define LEAST_EXPONENT (-12.0)
#define GREATEST_EXPONENT 6.0

#define TEXT(key, value) ((struct trace_argument){key, ARGUMENT_TEXT, .text = (value)})
#define COUNT(key, value) ((struct trace_argument){key, ARGUMENT_COUNT, .count = (value)})

/* One run's group of tracks. */
struct board {
    struct trace_writer *writer;
    const struct verdict *verdict;
    const struct run *run;
    bool is_eager;
    const char *role; /* "eager" */
    struct schedule schedule;
    struct captions captions;
    struct outturn *outturns; /* NULL for the eager run */
    uint64_t track;
};

/* Operations that are drawn as one slice. */
struct bar {
    uint64_t row;
    struct span time;
    uint32_t op; /* the first */
};

struct bars {
    struct bar *each;
    uint32_t count;
};

typedef void bar_drawer(const struct board *board, struct trace_event event, const struct op *op);

static const struct slot *slot_of(const struct board *board, const struct op *op)
{
    return &board->schedule.slots[op - board->run->ops];
}

static int by_row_and_time(const void *left, const void *right)
{
    const struct bar *a = left;
    const struct bar *b = right;
    int order = order_of(a->row, b->row);

    order = order ? order : order_of(a->time.begin, b->time.begin);
    return order ? order : order_of(a->op, b->op);
}

static void sort_bars(struct bars *bars)
{
    if (bars->count)
        qsort(bars->each, bars->count, sizeof *bars->each, by_row_and_time);
}

/* Slices on a track cannot overlap, as a graph's branches do, so a row takes as many as it needs.
 */
static void draw_row(const struct board *board, const char *name, struct bars bars,
                     bar_drawer *draw)
{
    struct lane {
        uint64_t track;
        uint64_t free_from;
    } *lanes = NULL;
    uint32_t lane_count = 0;

    for (const struct bar *bar = bars.each; bars.count && bar < bars.each + bars.count; bar++) {
        uint32_t lane = 0;

        while (lane < lane_count && lanes[lane].free_from > bar->time.begin)
            lane++;
        if (lane == lane_count)
            APPEND(lanes, lane_count)->track =
                trace_add_track(board->writer, board->track, name, TRACK_EVENTS);
        lanes[lane].free_from = bar->time.end;
        draw(board,
             (struct trace_event){
                 .track = lanes[lane].track, .begin = bar->time.begin, .end = bar->time.end},
             &board->run->ops[bar->op]);
    }
    free(lanes);
}

/* Takes over `name`. */
static void draw_named(const struct board *board, struct trace_event event, char *name)
{
    char *shown = printable(name);

    event.name = shown;
    trace_add_event(board->writer, &event);
    free(shown);
    free(name);
}

static uint64_t step_key(const struct board *board, const struct op *op)
{
    return step_of(board->verdict->runs, op);
}

static void draw_step(const struct board *board, struct trace_event event, const struct op *op)
{
    draw_named(board, event, must_format("step %" PRIu64, step_key(board, op)));
}

static uint64_t replay_key(const struct board *board, const struct op *op)
{
    (void)board;
    return in_graph(op) ? op->replay : 0;
}

static void draw_replay(const struct board *board, struct trace_event event, const struct op *op)
{
    event.arguments = &COUNT("graph", board->run->graphs[op->site->graph - 1].id);
    event.argument_count = 1;
    draw_named(board, event, must_format("replay %" PRIu32, op->replay));
}

static uint64_t range_key(const struct board *board, const struct op *op)
{
    return caption_range(board->run, op);
}

static void draw_range(const struct board *board, struct trace_event event, const struct op *op)
{
    draw_named(board, event, range_path(&board->run->labels, caption_range(board->run, op)));
}

/* A slice for each stretch of operations with one key, unless that is 0. */
static void draw_stretches(const struct board *board, const char *name,
                           uint64_t (*key_of)(const struct board *, const struct op *),
                           bar_drawer *draw)
{
    const struct run *run = board->run;
    struct bars bars = {0};

    for (uint32_t begin = 0, end = 0; begin < run->op_count; begin = end) {
        uint64_t key = key_of(board, &run->ops[begin]);
        struct span time = {UINT64_MAX, 0};

        for (; end < run->op_count && key_of(board, &run->ops[end]) == key; end++) {
            const struct slot *slot = &board->schedule.slots[end];

            if (!slot->is_point)
                time = (struct span){smaller(time.begin, slot->time.begin),
                                     larger(time.end, slot->time.end)};
        }
        if (key && time.begin <= time.end)
            *APPEND(bars.each, bars.count) = (struct bar){0, time, begin};
    }
    sort_bars(&bars);
    draw_row(board, name, bars, draw);
    free(bars.each);
}

static void draw_operation(const struct board *board, struct trace_event event, const struct op *op)
{
    uint32_t index = (uint32_t)(op - board->run->ops);
    const struct caption *caption = &board->captions.each[board->captions.of_op[index]];
    const struct outturn *outturn = board->outturns ? &board->outturns[index] : NULL;
    struct trace_argument arguments[8] = {
        COUNT("operation", op_id(board->run, op)),
        COUNT("step", step_key(board, op)),
        TEXT("name", caption->full_name),
        TEXT("where", caption->place),
        TEXT("comparison", outturn ? standing_names[outturn->standing] : NULL),
    };

    event.argument_count = 5;
    if (outturn && outturn->standing >= STANDING_EQUAL)
        arguments[event.argument_count++] =
            (struct trace_argument){"error", ARGUMENT_NUMBER, .number = outturn->error};
    if (op->partner != NO_OP && !is_alone(board->verdict->runs))
        arguments[event.argument_count++] = COUNT("counterpart", op->partner + 1);
    if (in_graph(op))
        arguments[event.argument_count++] = COUNT("replay", op->replay);
    event.arguments = arguments;
    event.name = caption->name;
    event.is_instant = slot_of(board, op)->is_point;
    trace_add_event(board->writer, &event);
}

static void draw_operations(const struct board *board)
{
    const struct run *run = board->run;
    struct bars bars = {0};
    struct index_map streams = {0};
    uint32_t stream_count = 0;

    for (uint32_t i = 0; i < run->op_count; i++) {
        const struct launch *launch = launch_of(run, &run->ops[i]);
        const struct slot *slot = &board->schedule.slots[i];
        uint32_t *stream = index_map_at(&streams, position_key(launch->context) ^ launch->stream);

        if (!*stream)
            *stream = ++stream_count;
        *APPEND(bars.each, bars.count) =
            (struct bar){slot->is_point ? UINT64_MAX : *stream, slot->time, i};
    }
    sort_bars(&bars);
    for (uint32_t begin = 0, end = 0; begin < bars.count; begin = end) {
        const struct bar *first = &bars.each[begin];
        const struct launch *launch = launch_of(run, &run->ops[first->op]);
        char *name = first->row == UINT64_MAX ? must_format("not timed: placed by order")
                                              : must_format("stream 0x%" PRIx64, launch->stream);

        while (end < bars.count && bars.each[end].row == first->row)
            end++;
        draw_row(board, name, (struct bars){bars.each + begin, end - begin}, draw_operation);
        free(name);
    }
    index_map_free(&streams);
    free(bars.each);
}

static void draw_errors(const struct board *board)
{
    uint64_t track = 0;
    double last = NAN;

    for (uint32_t i = 0; i < board->run->op_count; i++) {
        double exponent =
            fmax(LEAST_EXPONENT, fmin(log10((double)board->outturns[i].error), GREATEST_EXPONENT));

        if (board->outturns[i].standing < STANDING_EQUAL ||
            (exponent == last && !board->schedule.is_timed))
            continue;
        if (!track)
            track = trace_add_track(board->writer, board->track, "log10 of the error (-12: equal)",
                                    TRACK_COUNTER);
        trace_add_count(board->writer, track, board->schedule.slots[i].time.begin, exponent);
        last = exponent;
    }
}

/* Takes over `name`. With no operation, it goes to the start. */
static void draw_mark(const struct board *board, uint64_t *track, const struct op *op, char *name,
                      struct trace_event event)
{
    if (!*track)
        *track = trace_add_track(board->writer, board->track, "findings", TRACK_EVENTS);
    event.track = *track;
    event.begin = op ? slot_of(board, op)->time.begin : 0;
    event.is_instant = true;
    draw_named(board, event, name);
}

static void draw_route(const struct board *board, uint64_t *track, const struct finding *finding,
                       uint64_t flow)
{
    static const char *const roles[ROLE_COUNT] = {"wrote the input", "origin", "first wrong",
                                                  "spread to"};
    struct runs runs = board->verdict->runs;
    struct route route = route_of(runs, finding);

    for (const struct stop *stop = route.stops; stop < route.stops + route.count; stop++) {
        if (run_of_stop(runs, stop) != board->run)
            continue;
        struct trace_argument arguments[] = {
            COUNT("operation", op_id(board->run, stop->op)),
            TEXT("cause", cause_names[finding->cause]),
        };

        draw_mark(board, track, stop->op,
                  must_format("%s%s: %s", stop->uncertain ? "perhaps " : "", roles[stop->role],
                              brief_name(op_name(board->run, stop->op)).text),
                  (struct trace_event){.arguments = arguments,
                                       .argument_count = 2,
                                       .flows = &flow,
                                       .flow_count = !stop->is_eager});
    }
}

static const struct op *first_of_step(const struct run *run, uint64_t step)
{
    for (uint32_t i = 0; i < run->op_count; i++)
        if (run->ops[i].step == step)
            return &run->ops[i];
    return NULL;
}

/* A violation names its kernel and step, which may not single out an operation. */
static void draw_violation(const struct board *board, uint64_t *track,
                           const struct violation *violation)
{
    bool unique;
    const struct op *op = operation_of_update(board->run, &violation->by, &unique);
    struct trace_argument placed = TEXT("placed", op && unique ? NULL : "by its step at best");

    draw_mark(board, track, op ? op : first_of_step(board->run, violation->by.step),
              must_format("phase violation: %s found %s in %s", brief_name(violation->by.op).text,
                          violation->actual.text, violation->machine),
              (struct trace_event){.arguments = &placed, .argument_count = 1});
}

static void draw_hazard(const struct board *board, uint64_t *track,
                        const struct graph_hazard *hazard)
{
    char *evidence = printable(hazard->evidence);
    struct trace_argument arguments[] = {
        TEXT("cause", cause_names[hazard_cause(hazard)]),
        TEXT("evidence", evidence),
        TEXT("placed", hazard->op ? NULL : "by its step at best"),
    };

    draw_mark(board, track, hazard->op ? hazard->op : first_of_step(board->run, hazard->step),
              must_format("hazard: %s", brief_name(hazard->name).text),
              (struct trace_event){.arguments = arguments, .argument_count = 3});
    free(evidence);
}

static void draw_findings(const struct board *board, const struct account *account)
{
    const struct verdict *verdict = board->verdict;
    uint64_t track = 0;

    if (!board->is_eager)
        draw_mark(board, &track, NULL, must_format("%s", account->headline),
                  (struct trace_event){0});
    for (uint32_t n = 0; !account->probe_effect && n < finding_count(verdict); n++)
        draw_route(board, &track, nth_finding(verdict, n), board->track << 32 | n);
    for (uint32_t i = 0; !board->is_eager && i < verdict->graph_hazards.finding_count; i++)
        draw_hazard(board, &track, &verdict->graph_hazards.items[i]);
    for (uint32_t i = 0; i < verdict->hazard_count; i++)
        if (verdict->hazards[i].run == board->run)
            draw_violation(board, &track, verdict->hazards[i].violation);
}

static char *board_name(const struct board *board, bool of_folders)
{
    const struct run *run = board->run;
    struct piece rank = {""};

    if (of_folders)
        snprintf(rank.text, sizeof rank.text, "rank %" PRIu32 " on device %" PRIu32 ", ",
                 run->process.rank, run->gpu.ordinal);
    char *name =
        must_format("%s%s (%s): %s", rank.text, board->role,
                    board->schedule.is_timed ? "device times" : "order only, not times", run->path);
    char *shown = printable(name);

    free(name);
    return shown;
}

/* Takes over the board's schedule. */
static void draw_board(struct board board, const struct account *account)
{
    char *name = board_name(&board, account->ruling.of_folders);

    board.track = trace_add_track(board.writer, 0, name, TRACK_EVENTS);
    board.captions = captions_of(board.run);
    board.outturns = board.is_eager ? NULL : outturns_of(board.verdict);
    draw_findings(&board, account);
    if (board.outturns)
        draw_errors(&board);
    draw_stretches(&board, "steps", step_key, draw_step);
    draw_stretches(&board, "graph launches", replay_key, draw_replay);
    draw_stretches(&board, "ranges", range_key, draw_range);
    draw_operations(&board);

    captions_free(&board.captions);
    free(board.outturns);
    free(board.schedule.slots);
    free(name);
}

void timeline_write(struct story story, FILE *out)
{
    struct trace_writer writer = {.out = out};

    for (uint32_t i = 0; i < story.ruling->count; i++) {
        const struct verdict *verdict = &story.ruling->verdicts[i];
        struct account account = account_of(story, i);
        struct board eager = {&writer, verdict, verdict->runs.eager, .is_eager = true};
        struct board replay = {&writer, verdict, verdict->runs.replay, .is_eager = false};

        eager.role = story.of_probes ? "probed" : "eager";
        replay.role = story.of_probes ? "unprobed" : is_alone(verdict->runs) ? "run" : "replay";
        schedule_runs(verdict->runs, &eager.schedule, &replay.schedule);
        if (!is_alone(verdict->runs))
            draw_board(eager, &account);
        draw_board(replay, &account);
        account_free(&account);
    }
    trace_writer_free(&writer);
}
