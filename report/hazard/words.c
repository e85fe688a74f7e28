#include "report/hazard/words.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "report/read/names.h"

__attribute__((format(printf, 2, 3))) static void add(struct words *words, const char *format, ...)
{
    size_t used = strlen(words->text);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(words->text + used, sizeof words->text - used, format, arguments);
    va_end(arguments);
}

static void add_place(struct words *words, const struct run *run, struct label label)
{
    const struct source *source = label.source ? &run->labels.sources[label.source - 1] : NULL;

    if (source && source->file && source->line)
        add(words, " (%.100s:%" PRIu32 ")", basename(source->file), source->line);
}

struct words region_words(const struct region *region)
{
    struct words words = {""};

    if (!region->rank || region->dtype == DTYPE_UNKNOWN) {
        if (region->bounds == BOUNDS_WINDOW || region->owner_offset)
            return (struct words){"a buffer"};
        add(&words, "a buffer of %" PRIu64 " byte%s", region->size, region->size == 1 ? "" : "s");
        return words;
    }
    for (unsigned axis = 0; axis < region->rank; axis++)
        add(&words, "%s%" PRIu32, axis ? ", " : "a [", region->shape[axis]);
    add(&words, "] %s tensor", dtype_names[region->dtype]);
    return words;
}

const char *use_words(struct use use)
{
    if (use.writes)
        return use.reads ? "updates" : "writes";
    return use.reads ? "reads" : "is given";
}

struct words op_words(const struct run *run, const struct op *op)
{
    struct words words = {""};
    char *name = short_name(op_name(run, op));

    add(&words, "%s%.200s", op_kind(op) == OP_KERNEL ? "" : "the ", name);
    add_place(&words, run, op->site->label);
    free(name);
    return words;
}

struct words release_words(const struct run *run, const struct release *release)
{
    struct words words = {""};

    if (release->in_capture)
        add(&words, "during a capture");
    else if (release->at.replays)
        add(&words, "after replay %" PRIu32, release->at.replays);
    else
        add(&words, "before the first replay");
    add_place(&words, run, release->label);
    return words;
}
