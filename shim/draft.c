#include "shim/draft.h"

enum { MAX_DRAFT_BYTES = 16 << 20, MAX_DRAFT_ENTRIES = 20000 };

/* When the last draft was made. Any later record changes the size, and replaces the draft. */
static uint64_t drafted_progress;
static uint64_t drafted_size;

/* It grows with anything that a draft would show. */
static uint64_t progress_of(const struct queue_entry *entry)
{
    uint64_t progress = 1 + (entry->state != ENTRY_OPEN);

    if (!entry->plan)
        return progress;
    for (uint32_t i = 0; entry->kind == ENTRY_REPLAY && i < entry->plan->count; i++)
        progress += plan_node_mark(entry->plan, &entry->frame, i);
    return progress + frame_is_entered(&entry->frame) + frame_is_done(&entry->frame);
}

/* A launch can block, as with CUDA_LAUNCH_BLOCKING. These fields were set when it was queued, and
 * its hook may still be setting the others. */
static void write_open(const struct queue_entry *entry, struct report_writer *writer)
{
    struct queue_entry queued = {
        .kind = entry->kind,
        .state = ENTRY_OPEN,
        .work = entry->work,
        .graph = entry->graph,
        .names = entry->names,
        .step = entry->step,
        .stream = entry->stream,
        .context_number = entry->context_number,
        .thread = entry->thread,
        .plan = entry->plan,
        .frame = entry->frame,
        .layout = entry->layout,
    };

    entry_write(&queued, writer, WRITE_DRAFT);
}

bool draft_write(const struct queue_entry *oldest, uint64_t count, struct report_writer *writer)
{
    const struct queue_entry *entry = NULL;
    uint64_t progress = 0;
    bool has_finished_work = false;

    count = smaller(count, MAX_DRAFT_ENTRIES);
    /* The last one's link may be changing. */
    for (uint64_t i = 0; i < count; i++) {
        entry = entry ? entry->next : oldest;
        progress += progress_of(entry);
        has_finished_work |= entry->plan && frame_is_done(&entry->frame);
    }
    if (progress == drafted_progress && report_writer_size(writer) == drafted_size)
        return has_finished_work;

    uint64_t limit = report_writer_size(writer) + MAX_DRAFT_BYTES;

    report_writer_begin_draft(writer);
    for (uint64_t i = 0; i < count && report_writer_size(writer) < limit; i++) {
        entry = i ? entry->next : oldest;
        if (entry->kind == ENTRY_FENCE)
            continue;
        if (entry->state != ENTRY_OPEN)
            entry_write(entry, writer, WRITE_DRAFT);
        else if (entry->plan)
            write_open(entry, writer);
    }
    report_writer_end_draft(writer);
    drafted_progress = progress;
    drafted_size = report_writer_size(writer);
    return has_finished_work;
}

void draft_withdraw(struct report_writer *writer)
{
    if (report_writer_size(writer) == drafted_size) {
        report_writer_begin_draft(writer);
        report_writer_end_draft(writer);
    }
    drafted_size = 0;
}
