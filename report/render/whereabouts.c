#include "report/render/whereabouts.h"

#include <inttypes.h>
#include <stdlib.h>

#include "report/read/alloc.h"
#include "report/read/names.h"

/* A node that says nothing itself goes by its launch. */
static struct label label_of(const struct run *run, const struct op *op)
{
    struct label own = op->site->label;
    struct label launch = launch_of(run, op)->label;

    return (struct label){own.source ? own.source : launch.source,
                          own.range ? own.range : launch.range};
}

static char *source_text(const struct source *source)
{
    const char *slash = source->file ? strrchr(source->file, '/') : NULL;
    const char *file = slash ? slash + 1 : source->file;

    if (file && source->line)
        return must_format("from %s line %" PRIu32 "%s%s", file, source->line,
                           source->function ? " in " : "",
                           source->function ? source->function : "");
    if (!source->function)
        return file ? must_format("from %s", file) : NULL;
    char *function = short_name(source->function);
    char *text = must_format("from %s%s%s", function, file ? " in " : "", file ? file : "");

    free(function);
    return text;
}

char *label_text(const struct run *run, struct label label)
{
    char *range = range_path(&run->labels, label.range);
    char *source = label.source ? source_text(&run->labels.sources[label.source - 1]) : NULL;

    if (!range || !source)
        return range ? range : source;
    char *both = must_format("%s, %s", range, source);

    free(range);
    free(source);
    return both;
}

char *whereabouts_text(const struct run *run, const struct op *op)
{
    return label_text(run, label_of(run, op));
}

char *operation_place_text(const struct run *run, const struct op *op)
{
    char *place = whereabouts_text(run, op);
    char *text = place ? must_format("%s (operation %" PRIu32 ")", place, op_id(run, op))
                       : must_format("operation %" PRIu32, op_id(run, op));

    free(place);
    return text;
}

const struct op *operation_of_update(const struct run *run, const struct update *update,
                                     bool *unique)
{
    const struct op *found = NULL;

    *unique = true;
    for (const struct op *op = run->ops; !update->tag && op < run->ops + run->op_count; op++) {
        if (op->step != update->step || op->replay != update->replay ||
            in_graph(op) != update->in_graph || strcmp(op_name(run, op), update->op) != 0)
            continue;
        if (found && memcmp(&found->site->label, &op->site->label, sizeof(struct label)) != 0)
            return NULL;
        *unique = !found;
        found = op;
    }
    return found;
}

static cJSON *text_or_null(const char *text)
{
    return text ? json_text(text) : cJSON_CreateNull();
}

static cJSON *source_json(const struct source *source)
{
    cJSON *object = cJSON_CreateObject();

    json_put(object, "file", text_or_null(source->file));
    json_put(object, "line", source->line ? json_count(source->line) : cJSON_CreateNull());
    json_put(object, "function", text_or_null(source->function));
    return object;
}

void label_put(cJSON *object, const struct run *run, struct label label)
{
    const struct source *source = label.source ? &run->labels.sources[label.source - 1] : NULL;
    char *range = range_path(&run->labels, label.range);

    json_put(object, "range", text_or_null(range));
    json_put(object, "source", source ? source_json(source) : cJSON_CreateNull());
    free(range);
}

void whereabouts_put(cJSON *object, const struct run *run, const struct op *op)
{
    label_put(object, run, label_of(run, op));
}

void tracing_put(cJSON *object, const struct run *run, const struct op *op)
{
    const struct launch *launch = launch_of(run, op);
    const struct device_time *time = op_device_time(run, op);
    cJSON *span = json_put(object, "device_time", time ? cJSON_CreateArray() : cJSON_CreateNull());

    if (time) {
        json_put(span, NULL, json_count(time->start));
        json_put(span, NULL, json_count(time->end));
    }
    json_put(object, "correlation",
             launch->correlation ? json_count(launch->correlation) : cJSON_CreateNull());
    json_put(object, "node_id",
             op->site->node_id ? json_hex(op->site->node_id) : cJSON_CreateNull());
    json_put(object, "late", cJSON_CreateBool(launch->late));
}
