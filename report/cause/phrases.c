#include "report/cause/phrases.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "report/read/names.h"

enum { LONGEST_NAME = 80 };

__attribute__((format(printf, 1, 2))) static struct phrase phrase_of(const char *format, ...)
{
    struct phrase phrase;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(phrase.text, sizeof phrase.text, format, arguments);
    va_end(arguments);
    return phrase;
}

struct phrase when_phrase(struct runs runs, const struct run *run, const struct op *op)
{
    uint64_t step = step_of(runs, op);

    if (in_graph(op))
        return phrase_of("in replay %" PRIu32 " (step %" PRIu64 ")", op->replay, step);
    if (op->beside_capture)
        return phrase_of("during a capture, outside its graph");
    if (op->replay)
        return phrase_of("after replay %" PRIu32 " (step %" PRIu64 ")", op->replay, step);
    return run->replays ? phrase_of("before the first replay")
                        : phrase_of("in step %" PRIu64, step);
}

/* " (model.py:31)", or nothing. */
static struct phrase line_phrase(const struct run *run, struct label label)
{
    const struct source *source = label.source ? &run->labels.sources[label.source - 1] : NULL;

    if (!source || !source->file || !source->line)
        return (struct phrase){""};
    const char *slash = strrchr(source->file, '/');

    return phrase_of(" (%.*s:%" PRIu32 ")", LONGEST_NAME, slash ? slash + 1 : source->file,
                     source->line);
}

struct phrase op_phrase(const struct run *run, const struct op *op)
{
    static const char *const kinds[OP_KIND_COUNT] = {
        [OP_UPLOAD] = "an upload", [OP_DOWNLOAD] = "a download", [OP_COPY] = "a copy",
        [OP_MEMSET] = "a memset",  [OP_OTHER] = "a copy",
    };
    char *name = op_kind(op) == OP_KERNEL ? short_name(op_name(run, op)) : NULL;
    struct phrase phrase = phrase_of("%.*s%s", LONGEST_NAME, name ? name : kinds[op_kind(op)],
                                     line_phrase(run, op->site->label).text);

    free(name);
    return phrase;
}

struct phrase event_phrase(struct runs runs, const struct op *op)
{
    return phrase_of("%s %s", op_phrase(runs.replay, op).text,
                     when_phrase(runs, runs.replay, op).text);
}

struct phrase reads_phrase(const struct lead *lead)
{
    const struct region *region = lead->read.region;
    struct phrase shape = {""};

    if (!region->rank)
        return phrase_of("It reads memory");
    for (unsigned axis = 0; axis < region->rank; axis++)
        shape = phrase_of("%s%s%" PRIu32, shape.text, axis ? ", " : "", region->shape[axis]);
    return phrase_of("It reads a [%s] %s tensor", shape.text, dtype_names[region->dtype]);
}

struct phrase last_written_phrase(const struct scene *scene, const struct lead *lead)
{
    const struct op *writer = lead->write.op;

    if (!writer)
        return phrase_of("that nothing on record wrote");
    if (scene->launch && writer->warm_up &&
        writer < scene->runs.replay->ops + scene_graph(scene)->instantiated_at)
        return phrase_of("last written before the capture");
    return phrase_of("last written %s", when_phrase(scene->runs, scene->runs.replay, writer).text);
}

static struct phrase argument_phrase(const struct scene *scene, uint32_t offset)
{
    const struct layout *layout =
        &scene->runs.replay->kernel_layouts[scene->pair.replay->site->op.kernel];

    for (uint32_t i = 0; i < layout->count; i++) {
        struct span parameter = layout->parameters[i];

        if (offset == parameter.begin && parameter.end - offset <= sizeof(uint64_t))
            return phrase_of("Argument %" PRIu32, i + 1);
        if (offset >= parameter.begin && offset < parameter.end)
            return phrase_of("A field of argument %" PRIu32, i + 1);
    }
    return phrase_of("An argument");
}

struct phrase scalar_phrase(const struct scene *scene)
{
    const struct scalar *scalar = &scene->scalars.best;
    int digits = scalar->is_float ? 7 : 16;

    return phrase_of("%s is %.*g in the eager run and %.*g in the graph",
                     argument_phrase(scene, scalar->offset).text, digits, scalar->eager, digits,
                     scalar->replay);
}

struct phrase graph_phrase(const struct scene *scene)
{
    const struct run *run = scene->runs.replay;
    const struct graph *graph = scene_graph(scene);
    uint32_t replays = graph->instantiated_at ? run->ops[graph->instantiated_at - 1].replay : 0;
    const struct op *node =
        in_graph(scene->pair.replay) ? scene->pair.replay : &run->ops[scene->launch->ops.begin];
    struct phrase moment = replays ? phrase_of("after replay %" PRIu32, replays)
                                   : phrase_of("before the first replay");

    return phrase_of("Graph %" PRIu32 " was captured %s%s and launched in step %" PRIu64 "%s",
                     graph->id, moment.text, line_phrase(run, node->site->label).text,
                     step_of(scene->runs, node), line_phrase(run, scene->launch->label).text);
}
