#include "report/writer.h"

#include <errno.h>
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
    uint64_t disk_limit;
    bool has_records;
    int error;
};

static void append_text(struct report_writer *writer, const char *text)
{
    if (!writer->error)
        writer->error = text ? output_file_append(&writer->file, text, strlen(text)) : -ENOMEM;
}

int report_writer_open(int report_fd, int values_fd, uint64_t run_id, cJSON *run,
                       uint64_t disk_limit, struct report_writer **out)
{
    struct report_writer *writer = calloc(1, sizeof *writer);

    json_put(run, "id", json_hex(run_id));
    char *run_text = json_print(run);
    if (!writer) {
        close(report_fd);
        close(values_fd);
        free(run_text);
        return -ENOMEM;
    }
    writer->disk_limit = disk_limit;
    int adopted = output_file_adopt(&writer->file, report_fd);
    int opened = values_writer_open(values_fd, run_id, &writer->values);

    writer->error = adopted ? adopted : opened;
    append_text(writer, UP_TO_STATE "busy\",\n\"run\":");
    append_text(writer, run_text);
    append_text(writer, ",\n\"records\":[");
    free(run_text);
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
static cJSON *store_snapshot(struct report_writer *writer, const struct snapshot *snapshot,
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
    return json_count(blob);
}

static void put_name(cJSON *object, const char *key, const char *name)
{
    json_put(object, key, cJSON_CreateStringReference(name));
}

static cJSON *describe_region(const struct region *region)
{
    cJSON *object = cJSON_CreateObject();

    json_put(object, "at", json_hex(region->address));
    json_put(object, "bytes", json_count(region->size));
    put_name(object, "bounds", bounds_names[region->bounds]);
    if (region->access != ACCESS_UNKNOWN)
        put_name(object, "access", access_names[region->access]);
    if (region->write_only)
        json_put(object, "write_only", cJSON_CreateTrue());
    if (region->arg_count) {
        cJSON *args = json_put(object, "arg", cJSON_CreateArray());

        for (unsigned i = 0; i < region->arg_count; i++)
            json_put(args, NULL, json_count(region->args[i]));
    }
    if (region->owner)
        json_put(object, "owner", json_count(region->owner));
    if (region->owner_offset)
        json_put(object, "offset", json_count(region->owner_offset));
    if (region->dtype != DTYPE_UNKNOWN)
        put_name(object, "dtype", dtype_names[region->dtype]);
    if (region->dtype_from != DTYPE_FROM_NOTHING)
        put_name(object, "dtype_from", dtype_from_names[region->dtype_from]);
    if (region->rank)
        json_put(object, "shape", json_counts(region->shape, region->rank));
    if (region->host_visible)
        json_put(object, "host_visible", cJSON_CreateTrue());
    if (region->shared)
        json_put(object, "shared", cJSON_CreateTrue());
    if (region->watched)
        json_put(object, "watched", cJSON_CreateTrue());
    if (region->captured)
        json_put(object, "captured", cJSON_CreateTrue());
    return object;
}

void report_describe(struct report_writer *writer, cJSON *record, const struct operation *op,
                     const void *args, size_t args_size)
{
    put_name(record, "kind", op_kind_names[op->kind]);
    if (op->kind == OP_KERNEL) {
        json_put(record, "kernel", json_count(op->kernel));
        json_put(record, "grid", json_counts(op->grid, 3));
        json_put(record, "block", json_counts(op->block, 3));
        if (op->shared_bytes)
            json_put(record, "shared", json_count(op->shared_bytes));
    }
    if (args_size) {
        struct snapshot bytes = {.form = SNAPSHOT_VALUES, .size = args_size, .data = args};

        json_put(record, "args",
                 json_count(store(writer, &bytes, report_writer_keeps_values(writer))));
    }
    if (op->host_address)
        json_put(record, "host", json_hex(op->host_address));
    if (op->incomplete)
        json_put(record, "incomplete", cJSON_CreateTrue());

    cJSON *regions = json_put(record, "regions", cJSON_CreateArray());
    for (uint32_t i = 0; i < op->region_count; i++)
        json_put(regions, NULL, describe_region(&op->regions[i]));
}

void report_observe(struct report_writer *writer, cJSON *record, const struct operation *op,
                    const struct observation *observations)
{
    cJSON *before = json_put(record, "in", cJSON_CreateArray());
    cJSON *outputs = json_put(record, "out", cJSON_CreateArray());
    bool download = op->kind == OP_DOWNLOAD;

    for (uint32_t i = 0; i < op->region_count; i++) {
        const struct observation *seen = &observations[i];
        const struct snapshot *after = download ? &seen->before : &seen->after;
        struct span written = {0, op->regions[i].size};

        json_put(before, NULL, store_snapshot(writer, &seen->before, download));
        if (after->form == SNAPSHOT_NONE && !seen->upload_hash)
            continue;
        if (!download && op->regions[i].access != ACCESS_WRITE &&
            seen->before.form != SNAPSHOT_NONE)
            written = snapshot_change(&seen->before, after);
        if (written.begin == written.end)
            continue;

        cJSON *output = json_put(outputs, NULL, cJSON_CreateArray());
        json_put(output, NULL, json_count(i));
        json_put(output, NULL, store_snapshot(writer, after, download));
        json_put(output, NULL, json_count(written.begin));
        json_put(output, NULL, json_count(written.end));
        json_put(output, NULL,
                 json_hex(seen->upload_hash ? seen->upload_hash : snapshot_hash(after)));
    }
}

void report_writer_append(struct report_writer *writer, char *line)
{
    append_text(writer, writer->has_records ? ",\n" : "\n");
    append_text(writer, line);
    free(line);
    writer->has_records = true;
    if (writer->file.buffered + values_writer_file(writer->values)->buffered >= FLUSH_AT)
        report_writer_flush(writer);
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

void report_writer_set_state(const struct report_writer *writer, enum report_state state)
{
    const char *name = report_state_names[state];

    output_file_patch(&writer->file, strlen(UP_TO_STATE), name, strlen(name));
}
