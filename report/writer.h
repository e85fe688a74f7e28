/* report/writer.h: streams records to a report and snapshots to its values file. After every flush
 * the report is a whole JSON document, and its header says whether work was still in flight.
 *
 * One thread uses a writer; only report_writer_set_state may be called beside it. The first error
 * sticks: later calls do nothing, and report_writer_flush returns it. */
#pragma once

#include "report/json.h"
#include "report/json_line.h"
#include "report/records.h"

struct report_writer;

enum report_state {
    STATE_BUSY, /* the program may have done more than the report holds */
    STATE_IDLE, /* it is running, and all that it did is here */
    STATE_DONE, /* it exited */
    STATE_LOST, /* recording stopped before the program did */
    STATE_COUNT
};

extern const char *const report_state_names[STATE_COUNT];

/* What was seen of one region. Either snapshot may be SNAPSHOT_NONE. */
struct observation {
    struct snapshot before;
    struct snapshot after;
    bool rests;           /* so it was left out of this step */
    uint64_t upload_hash; /* of an upload that the host hashed itself, else 0 */
};

/* A report with no records yet, for the caller to free; NULL when out of memory. Takes over `run`,
 * the header's account of the process. */
char *report_opening(uint64_t run_id, cJSON *run);

/* Takes over both descriptors, even on failure. Returns 0 or a negative errno. Values stop at half
 * of `disk_limit`, and digests go on. */
int report_writer_open(int report_fd, int values_fd, uint64_t run_id, const char *opening,
                       uint64_t disk_limit, struct report_writer **out);
void report_writer_close(struct report_writer *writer);

/* An empty record of this type. */
cJSON *report_record(const char *type);

/* The writer's own record, for those that are frequent. It is appended when it is ended. */
struct json_line *report_begin_record(struct report_writer *writer, const char *type);
void report_end_record(struct report_writer *writer);

/* Whether a record uses the short forms that docs/format.md gives for a replay's. */
enum wording { WORDING_PLAIN, WORDING_SHORT };

/* These two add fields to it: what the operation is, and what was seen when it ran. */
void report_describe(struct report_writer *writer, const struct operation *op, const void *args,
                     size_t args_size);
void report_observe(struct report_writer *writer, const struct operation *op,
                    const struct observation *observations, enum wording wording);

/* Takes over `line`, a printed record; NULL counts as out of memory. */
void report_writer_append(struct report_writer *writer, char *line);

/* Returns 0 or a negative errno. */
int report_writer_flush(struct report_writer *writer);

/* Records that are appended between these two stay in the file only until the next one is flushed.
 * Both flush. */
void report_writer_begin_draft(struct report_writer *writer);
void report_writer_end_draft(struct report_writer *writer);

void report_writer_set_state(struct report_writer *writer, enum report_state state);

uint64_t report_writer_size(const struct report_writer *writer);
bool report_writer_keeps_values(const struct report_writer *writer);
