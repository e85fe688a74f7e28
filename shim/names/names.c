#include "shim/names/names.h"

#include <stdlib.h>
#include <string.h>

#include "report/writer.h"
#include "shim/names/native_caller.h"
#include "shim/names/python_caller.h"
#include "shim/names/text_ids.h"
#include "shim/recorder.h"
#include "shim/rules/asserts.h"
#include "shim/settings.h"

static const struct marks *marks;
static struct text_ids range_ids;
static _Thread_local uint64_t opened_before_capture;

void names_start(const struct marks *preloads)
{
    marks = preloads;
    if (settings.sources)
        python_caller_start();
}

void names_begin_capture(void)
{
    const struct open_ranges *ranges = marks->ranges();

    opened_before_capture = ranges ? ranges->opened : 0;
}

void names_end_capture(void)
{
    opened_before_capture = 0;
}

/* PyTorch's emit_nvtx numbers every range, which would make each a name of its own. */
static void strip_counters(char *name)
{
    static const char *const counters[] = {", seq = ", ", op_id = ", ", stashed seq = "};

    for (size_t i = 0; i < sizeof counters / sizeof *counters; i++) {
        char *begin = strstr(name, counters[i]);
        char *end = begin ? begin + strlen(counters[i]) : NULL;

        if (end) {
            end += strspn(end, "0123456789");
            memmove(begin, end, strlen(end) + 1);
        }
    }
}

static void label_range(struct open_range *range, uint32_t parent)
{
    bool is_new;

    strip_counters(range->name);
    range->parent_label = parent;
    range->is_selected = settings.ranges && globs_match(settings.ranges, range->name);
    range->label =
        text_id(&range_ids, (uint64_t)parent << 1 | range->is_module, range->name, "", &is_new);
    if (!is_new)
        return;
    cJSON *record = report_record("range");

    json_put(record, "id", json_count(range->label));
    json_put(record, "name", json_text(range->name));
    if (parent)
        json_put(record, "parent", json_count(parent));
    if (range->is_module)
        json_put(record, "module", cJSON_CreateTrue());
    recorder_note_locked(record);
}

static void add_ranges(struct names *names, struct open_ranges *ranges)
{
    const char *begun[MAX_OPEN_RANGES];
    uint32_t begun_count = 0;

    for (uint32_t i = 0; i < ranges->count; i++) {
        struct open_range *range = &ranges->items[i];

        if (!range->label || range->parent_label != names->range)
            label_range(range, names->range);
        names->range = range->label;
        names->in_selected_range |= range->is_selected;
        if (!range->has_operation && range->serial > opened_before_capture) {
            range->has_operation = true;
            begun[begun_count++] = range->name;
        }
    }
    names->opens = asserts_for_ranges(begun, begun_count);
}

struct names names_of_call(const struct kernel *kernel)
{
    struct open_ranges *ranges = marks->ranges();
    struct names names = {0};

    recorder_lock();
    if (ranges)
        add_ranges(&names, ranges);
    names.source = python_caller();
    recorder_unlock();
    if (!names.source && settings.sources)
        names.source = native_caller(kernel);
    return names;
}

void names_put(cJSON *record, const struct names *names)
{
    if (names->source)
        json_put(record, "source", json_count(names->source));
    if (names->range)
        json_put(record, "range", json_count(names->range));
}
