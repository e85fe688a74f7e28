#include "shim/lifetimes.h"

#include "shim/driver.h"
#include "shim/needs.h"
#include "shim/recorder.h"
#include "shim/tracing/tracing.h"

static atomic_bool kernels_lock_host_out;

static cJSON *range_record(const char *type, struct range range)
{
    cJSON *record = report_record(type);

    json_put(record, "at", json_hex(range.base));
    json_put(record, "bytes", json_count(range.size));
    return record;
}

void lifetime_begin_as(const struct memory *memory)
{
    if (!memory->range.size)
        return;
    cJSON *record = range_record("alloc", memory->range);

    json_put(record, "memory",
             json_text(memory->imported ? "ipc" : memory_kind_names[memory->kind]));
    if (memory->imported && memory->share)
        json_put(record, "share", json_hex(memory->share));
    recorder_lock();
    memory_insert(memory);
    recorder_note_locked(record);
    recorder_unlock();
}

void lifetime_begin(struct range range, enum memory_kind kind, struct place place)
{
    struct memory memory = memory_of_kind(range, kind, place);

    lifetime_begin_as(&memory);
}

bool lifetime_find_place(uint64_t address, struct place *place)
{
    CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_CONTEXT,
                                    CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};

    if (!recorder_is_running())
        return false;
    if (place_of_thread(place))
        return true;
    /* The thread has no context, and the driver has picked one. */
    CUstreamCaptureMode mode = capture_mode_relax();
    CUresult result = driver.cuPointerGetAttributes(
        2, wanted, (void *[]){&place->context, &place->device}, address);

    capture_mode_restore(mode);
    return recorder_check(result, "find an allocation's context");
}

/* Attachments mean nothing to a GPU that can share managed memory with the host as it runs. */
struct memory lifetime_managed(struct range range, struct place place, unsigned flags)
{
    struct memory memory = memory_of_kind(range, MEMORY_MANAGED, place);
    int concurrent = 0;

    recorder_check(driver.cuDeviceGetAttribute(
                       &concurrent, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, place.device),
                   "tell how the GPU shares managed memory");
    if (!concurrent) {
        memory.devices = flags == CU_MEM_ATTACH_GLOBAL ? device_bit(place.device) : 0;
        kernels_lock_host_out = true;
    }
    return memory;
}

bool lifetime_kernels_lock_host_out(void)
{
    return kernels_lock_host_out;
}

void lifetime_grant(struct range range, uint64_t devices)
{
    recorder_lock();
    memory_grant(range, devices);
    recorder_unlock();
}

void lifetime_export(struct range range, uint64_t share)
{
    recorder_lock();
    memory_mark_exported(range, share);
    if (share) {
        cJSON *record = range_record("export", range);

        json_put(record, "share", json_hex(share));
        recorder_note_locked(record);
    }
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

/* A plain free waits for its own context's work, and no other release is sure to wait at all. */
static bool free_waits_for_readers(const struct memory *memory)
{
    bool is_plain = memory->kind == MEMORY_DEVICE || memory->kind == MEMORY_MANAGED ||
                    memory->kind == MEMORY_PINNED;

    return is_plain && !memory->imported && !memory->source && !memory->read_by_others;
}

struct range lifetime_begin_free(uint64_t address, CUstream ordered_stream)
{
    struct memory memory;

    recorder_lock();
    struct range range = memory_allocation_at(address);
    bool known = range.size && memory_find(range.base, &memory);
    if (known)
        memory_begin_release(range);
    recorder_unlock();
    /* Inside a callback the driver cannot be asked whether the context has died. */
    if (known)
        recorder_wait_for_probes(range, ordered_stream,
                                 !ordered_stream && !tracing_in_callback() &&
                                     free_waits_for_readers(&memory));
    return range;
}

CUresult lifetime_end_release(struct range range, CUresult result)
{
    recorder_notice_fault(result);
    if (!range.size)
        return result;
    recorder_lock();
    struct needed_memory needed = memory_needed(range);

    memory_end_release(range, result == CUDA_SUCCESS);
    if (result == CUDA_SUCCESS)
        recorder_note_locked(range_record("free", range));
    recorder_unlock();
    if (result == CUDA_SUCCESS)
        needs_end_memory(range, &needed);
    return result;
}

void lifetime_begin_revoke(struct range range, uint64_t devices, CUstream ordered_stream)
{
    if (!range.size || !devices)
        return;
    recorder_lock();
    memory_begin_revoke(range, devices);
    recorder_unlock();
    recorder_wait_for_probes(range, ordered_stream, false);
}

void lifetime_end_revoke(struct range range, uint64_t devices, CUresult result)
{
    if (!devices)
        return;
    recorder_lock();
    memory_end_revoke(range, devices, result == CUDA_SUCCESS);
    recorder_unlock();
}

bool lifetime_next(struct memory_filter filter, struct memory *memory)
{
    recorder_lock();
    bool found = memory_find_next(range_end(memory->range), filter, memory);
    recorder_unlock();
    return found;
}

struct access_change access_change_of(const CUmemAccessDesc *grants, size_t count)
{
    struct access_change change = {0};

    for (size_t i = 0; grants && i < count; i++) {
        if (grants[i].location.type != CU_MEM_LOCATION_TYPE_DEVICE)
            continue;
        if (grants[i].flags == CU_MEM_ACCESS_FLAGS_PROT_NONE)
            change.revoked |= device_bit(grants[i].location.id);
        else
            change.granted |= device_bit(grants[i].location.id);
    }
    /* The driver does not say which of two entries for one device counts. */
    change.granted &= ~change.revoked;
    return change;
}
