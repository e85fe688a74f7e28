#include "report/writer.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "report/snapshot.h"
#include "report/values_format.h"
#include "report/values_writer.h"

/* The state has a fixed place and width, so that one small write changes it. */
#define UP_TO_STATE "{\"format\":\"" REPORT_FORMAT "\",\"schema\":1,\"state\":\""
#define TRAILER "\n]}\n"

_Static_assert(REPORT_SCHEMA == 1, "UP_TO_STATE names the schema");

enum { FLUSH_AT = 1 << 20 };

const char *const report_state_names[] = {"busy", "idle", "done", "lost"};

struct report_writer {
    struct output_file file;
    struct values_writer *values;
    struct json_line record;
    uint64_t disk_limit;
    bool has_records;
    bool drafting;
    int error;
};

static void append_text(struct report_writer *writer, const char *text)
{
    if (!writer->error)
        writer->error = text ? output_file_append(&writer->file, text, strlen(text)) : -ENOMEM;
}

char *report_opening(uint64_t run_id, cJSON *run)
{
    json_put(run, "id", json_hex(run_id));
    char *run_text = json_print(run);
    char *text = NULL;

    if (run_text &&
        asprintf(&text, UP_TO_STATE "busy\",\n\"run\":%s,\n\"records\":[" TRAILER, run_text) < 0)
        text = NULL;
    free(run_text);
    return text;
}

int report_writer_open(int report_fd, int values_fd, uint64_t run_id, const char *opening,
                       uint64_t disk_limit, struct report_writer **out)
{
    struct report_writer *writer = calloc(1, sizeof *writer);

    if (!writer || !opening) {
        close(report_fd);
        close(values_fd);
        free(writer);
        return -ENOMEM;
    }
    writer->disk_limit = disk_limit;
    int adopted = output_file_adopt(&writer->file, report_fd);
    int opened = values_writer_open(values_fd, run_id, &writer->values);

    writer->error = adopted ? adopted : opened;
    if (!writer->error)
        writer->error =
            output_file_append(&writer->file, opening, strlen(opening) - strlen(TRAILER));
    int error = report_writer_flush(writer);
    if (error)
        report_writer_close(writer);
    else
        *out = writer;
    return error;
}

void report_writer_close(struct report_writer *writer)
{
    output_file_close(&writer->file);
    values_writer_close(writer->values);
    free(writer->record.text);
    free(writer);
}

cJSON *report_record(const char *type)
{
    cJSON *record = cJSON_CreateObject();

    json_put(record, "t", cJSON_CreateStringReference(type));
    return record;
}

uint64_t report_writer_size(const struct report_writer *writer)
{
    return output_file_size(&writer->file) + output_file_size(values_writer_file(writer->values));
}

bool report_writer_keeps_values(const struct report_writer *writer)
{
    return report_writer_size(writer) < writer->disk_limit / 2;
}

static uint64_t store(struct report_writer *writer, const struct snapshot *snapshot, bool may_grow)
{
    uint64_t blob = NO_BLOB;

    if (!writer->error && snapshot->form != SNAPSHOT_NONE)
        writer->error = values_writer_store(writer->values, snapshot, may_grow, &blob);
    return blob;
}

/* Past the budget, values that are not stored already give way to their digests. */
static uint64_t store_snapshot(struct report_writer *writer, const struct snapshot *snapshot,
                               bool host_read_it)
{
    bool may_grow =
        snapshot->form == SNAPSHOT_DIGESTS || host_read_it || report_writer_keeps_values(writer);
    uint64_t blob = store(writer, snapshot, may_grow);

    if (blob == NO_BLOB && snapshot->form == SNAPSHOT_VALUES && !writer->error) {
        struct chunk_digest *digests =
            digest_values(snapshot->data, snapshot->size, snapshot->chunking);
        struct snapshot digested = {SNAPSHOT_DIGESTS, snapshot->size, snapshot->chunking, digests};

        if (!digests)
            writer->error = -ENOMEM;
        blob = store(writer, &digested, true);
        free(digests);
    }
    return blob;
}

static void describe_region(struct json_line *object, const struct region *region)
{
    line_open(object, NULL, '{');
    line_hex(object, "at", region->address);
    line_count(object, "bytes", region->size);
    line_word(object, "bounds", bounds_names[region->bounds]);
    if (region->access != ACCESS_UNKNOWN)
        line_word(object, "access", access_names[region->access]);
    line_flag(object, "write_only", region->write_only);
    if (region->arg_count) {
        line_open(object, "arg", '[');
        for (unsigned i = 0; i < region->arg_count; i++)
            line_count(object, NULL, region->args[i]);
        line_close(object, ']');
    }
    line_count_unless_zero(object, "owner", region->owner);
    line_count_unless_zero(object, "offset", region->owner_offset);
    if (region->dtype != DTYPE_UNKNOWN)
        line_word(object, "dtype", dtype_names[region->dtype]);
    if (region->dtype_from != DTYPE_FROM_NOTHING)
        line_word(object, "dtype_from", dtype_from_names[region->dtype_from]);
    if (region->rank)
        line_counts(object, "shape", region->shape, region->rank);
    line_flag(object, "host_visible", region->host_visible);
    line_flag(object, "shared", region->shared);
    line_flag(object, "watched", region->watched);
    line_flag(object, "captured", region->captured);
    line_close(object, '}');
}

void report_describe(struct report_writer *writer, const struct operation *op, const void *args,
                     size_t args_size)
{
    struct json_line *record = &writer->record;

    line_word(record, "kind", op_kind_names[op->kind]);
    if (op->kind == OP_KERNEL) {
        line_count(record, "kernel", op->kernel);
        line_counts(record, "grid", op->grid, 3);
        line_counts(record, "block", op->block, 3);
        line_count_unless_zero(record, "shared", op->shared_bytes);
    }
    if (args_size) {
        struct snapshot bytes = {.form = SNAPSHOT_VALUES, .size = args_size, .data = args};

        line_count(record, "args", store(writer, &bytes, report_writer_keeps_values(writer)));
    }
    if (op->host_address)
        line_hex(record, "host", op->host_address);
    line_flag(record, "incomplete", op->incomplete);

    line_open(record, "regions", '[');
    for (uint32_t i = 0; i < op->region_count; i++)
        describe_region(record, &op->regions[i]);
    line_close(record, ']');
}

/* Empty unless the region is an output. */
static struct span written_span(const struct operation *op, const struct region *region,
                                const struct observation *seen)
{
    bool download = op->kind == OP_DOWNLOAD;

    if ((download ? seen->before : seen->after).form == SNAPSHOT_NONE && !seen->upload_hash)
        return (struct span){0, 0};
    if (download || region->access == ACCESS_WRITE || seen->before.form == SNAPSHOT_NONE)
        return (struct span){0, region->size};
    return snapshot_change(&seen->before, &seen->after);
}

struct stored_output {
    uint32_t region;
    uint64_t blob;
    struct span written;
    uint64_t hash;
};

/* An input was mostly stored just before the output, so in a long file the distance is shorter. */
static void put_input(struct json_line *record, const struct observation *seen, uint64_t blob,
                      uint64_t base)
{
    if (seen->rests)
        line_literal(record, NULL, "null");
    else if (blob < base && base - blob < blob / 10)
        line_integer(record, NULL, -(int64_t)(base - blob));
    else
        line_count(record, NULL, blob);
}

static void put_output(struct json_line *record, const struct stored_output *output, bool with_span)
{
    line_open(record, NULL, '[');
    line_count(record, NULL, output->region);
    line_count(record, NULL, output->blob);
    if (with_span) {
        line_count(record, NULL, output->written.begin);
        line_count(record, NULL, output->written.end);
    }
    line_hex(record, NULL, output->hash);
    line_close(record, ']');
}

void report_observe(struct report_writer *writer, const struct operation *op,
                    const struct observation *observations, enum wording wording)
{
    struct json_line *record = &writer->record;
    bool download = op->kind == OP_DOWNLOAD;
    uint64_t inputs[MAX_REGIONS];
    struct stored_output outputs[MAX_REGIONS];
    uint32_t output_count = 0;

    for (uint32_t i = 0; i < op->region_count; i++)
        inputs[i] = store_snapshot(writer, &observations[i].before, download);
    for (uint32_t i = 0; i < op->region_count; i++) {
        const struct observation *seen = &observations[i];
        const struct snapshot *after = download ? &seen->before : &seen->after;
        struct span written = written_span(op, &op->regions[i], seen);

        if (written.begin < written.end)
            outputs[output_count++] = (struct stored_output){
                i, download ? inputs[i] : store_snapshot(writer, after, false), written,
                seen->upload_hash ? seen->upload_hash : snapshot_hash(after)};
    }

    line_open(record, "in", '[');
    for (uint32_t i = 0; i < op->region_count; i++)
        put_input(record, &observations[i], inputs[i],
                  wording == WORDING_SHORT && output_count ? outputs[0].blob : NO_BLOB);
    line_close(record, ']');
    line_open(record, "out", '[');
    for (const struct stored_output *output = outputs; output < outputs + output_count; output++)
        put_output(record, output,
                   wording == WORDING_PLAIN || output->written.end - output->written.begin <
                                                   op->regions[output->region].size);
    line_close(record, ']');
}

static void append_record(struct report_writer *writer, const char *text, size_t length)
{
    append_text(writer, writer->has_records || writer->file.buffered ? ",\n" : "\n");
    if (!writer->error)
        writer->error = text ? output_file_append(&writer->file, text, length) : -ENOMEM;
    if (writer->drafting)
        return;
    writer->has_records = true;
    if (writer->file.buffered + values_writer_file(writer->values)->buffered >= FLUSH_AT)
        report_writer_flush(writer);
}

struct json_line *report_begin_record(struct report_writer *writer, const char *type)
{
    writer->record.length = 0;
    line_open(&writer->record, NULL, '{');
    line_word(&writer->record, "t", type);
    return &writer->record;
}

void report_end_record(struct report_writer *writer)
{
    line_close(&writer->record, '}');
    append_record(writer, writer->record.failed ? NULL : writer->record.text,
                  writer->record.length);
}

void report_writer_append(struct report_writer *writer, char *line)
{
    append_record(writer, line, line ? strlen(line) : 0);
    free(line);
}

int report_writer_flush(struct report_writer *writer)
{
    /* Values first, so that no record ever names a blob that is not on disk. */
    if (!writer->error)
        writer->error = output_file_flush(values_writer_file(writer->values), "");
    if (!writer->error)
        writer->error = output_file_flush(&writer->file, TRAILER);
    return writer->error;
}

void report_writer_begin_draft(struct report_writer *writer)
{
    report_writer_flush(writer);
    writer->drafting = true;
}

void report_writer_end_draft(struct report_writer *writer)
{
    writer->drafting = false;
    if (!writer->error)
        writer->error = output_file_flush(values_writer_file(writer->values), "");
    if (!writer->error)
        writer->error = output_file_flush_draft(&writer->file, TRAILER);
}

void report_writer_set_state(struct report_writer *writer, enum report_state state)
{
    const char *name = report_state_names[state];

    output_file_patch(&writer->file, strlen(UP_TO_STATE), name, strlen(name));
}
