#include "shim/lifetimes.h"

#include "shim/recorder.h"

static cJSON *range_record(const char *type, struct range range)
{
    cJSON *record = report_record(type);

    json_put(record, "at", json_hex(range.base));
    json_put(record, "bytes", json_count(range.size));
    return record;
}

void lifetime_begin(struct range range, enum memory_kind kind, struct place place)
{
    cJSON *record = range_record("alloc", range);

    json_put(record, "memory", json_text(memory_kind_names[kind]));
    recorder_lock();
    memory_add(range, kind, place);
    recorder_note_locked(record);
    recorder_unlock();
}

void lifetime_begin_release(struct range range, CUstream ordered_stream)
{
    if (!range.size)
        return;
    recorder_lock();
    memory_begin_release(range);
    recorder_unlock();
    recorder_wait_for_probes(range, ordered_stream, false);
}

struct range lifetime_begin_free(uint64_t address, CUstream ordered_stream)
{
    recorder_lock();
    struct range range = memory_allocation_at(address);
    recorder_unlock();
    lifetime_begin_release(range, ordered_stream);
    return range;
}

CUresult lifetime_end_release(struct range range, CUresult result)
{
    recorder_notice_fault(result);
    if (!range.size)
        return result;
    recorder_lock();
    memory_end_release(range, result == CUDA_SUCCESS);
    if (result == CUDA_SUCCESS)
        recorder_note_locked(range_record("free", range));
    recorder_unlock();
    return result;
}
