#include "shim/violations.h"

#include <stdio.h>

#include "phase/monitor.h"
#include "shim/recorder.h"

static struct report_writer *report;
static bool has_trapped;

cJSON *machine_record(const char *name, const char *source)
{
    cJSON *record = report_record("machine");

    json_put(record, "name", json_text(name));
    json_put(record, "source", json_text(source));
    return record;
}

static cJSON *record_about(const char *type, uint32_t machine)
{
    cJSON *record = report_record(type);

    json_put(record, "machine", json_count(machine));
    return record;
}

cJSON *armed_record(uint32_t machine)
{
    return record_about("armed", machine);
}

cJSON *matched_record(uint32_t machine, uint32_t transition)
{
    cJSON *record = record_about("matched", machine);

    json_put(record, "transition", json_count(transition));
    return record;
}

uint32_t violations_announce(cJSON *record)
{
    static uint32_t last_id;

    json_put(record, "id", json_count(++last_id));
    recorder_note_locked(record);
    return last_id;
}

static cJSON *phase_json(const struct machine *machine, int32_t phase)
{
    const char *name = machine->phase_name(machine, phase);
    char digits[16];

    snprintf(digits, sizeof digits, "%d", phase);
    return name ? json_text(name) : cJSON_CreateRaw(digits);
}

static cJSON *update_json(const struct machine *machine, uint32_t site, struct moment moment)
{
    cJSON *object = cJSON_CreateObject();
    const char *name = machine->site_name(machine, site);

    json_put(object, "op", json_text(name ? name : ""));
    if (machine->is_checker)
        json_put(object, "tag", json_count(site));
    if (moment.step) {
        json_put(object, "step", json_count(moment.step));
        json_put(object, "replay", json_count(moment.replay));
    }
    if (moment.in_graph)
        json_put(object, "in_graph", cJSON_CreateTrue());
    return object;
}

static void write_violation(const struct machine *machine, const struct phase_violation *violation)
{
    cJSON *record = record_about("violation", machine->id);

    json_put(record, "name", json_text(machine->name));
    json_put(record, "by", update_json(machine, violation->site, violation->moment));
    cJSON *expected = json_put(record, "expected", cJSON_CreateArray());
    for (int bit = 0; bit < 64; bit++)
        if (violation->move.expected >> bit & 1)
            json_put(expected, NULL, phase_json(machine, violation->move.lowest + bit));
    json_put(record, "next", phase_json(machine, violation->move.next));
    json_put(record, "actual", phase_json(machine, violation->actual));
    if (violation->setter != NO_SITE)
        json_put(record, "set_by", update_json(machine, violation->setter, violation->set_at));
    if (violation->traps)
        json_put(record, "trapped", cJSON_CreateTrue());
    report_writer_append(report, json_print(record));
    has_trapped |= violation->traps != 0;
}

static void write_count(const struct machine *machine, uint64_t more)
{
    cJSON *record = record_about("violations", machine->id);

    json_put(record, "more", json_count(more));
    report_writer_append(report, json_print(record));
}

/* An error sticks, and the recorder meets it at its own next flush. */
static void flush(void)
{
    if (has_trapped)
        recorder_note_trap();
    report_writer_flush(report);
}

void violations_write(struct report_writer *writer)
{
    report = writer;
    monitor_poll(&(struct monitor_sink){write_violation, write_count, flush});
}
