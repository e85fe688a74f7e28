#include "shim/needs.h"

#include <stdlib.h>

#include "shim/driver.h"
#include "shim/names/native_caller.h"
#include "shim/names/python_caller.h"
#include "shim/pageable.h"
#include "shim/recorder.h"
#include "shim/settings.h"

struct need {
    uint64_t key;             /* a handle, or a host buffer's first byte */
    struct pageable pageable; /* its address is 0 for anything else */
    bool is_buffer;
    bool ended;
};

struct live_need {
    struct range key;
    uint32_t number;
};

struct code {
    struct range handle;
    const void *source;
};

/* These need the recorder's lock. */
static struct need *needs; /* by number, less 1 */
static uint32_t need_count;
static struct range_map live_handles;
static struct range_map live_buffers;
static struct range_map codes;

static atomic_bool has_handles;
static atomic_bool may_be_unmet;
static _Thread_local const void *expected_kernel;

/* Needs the lock. */
static uint32_t live_number(const struct range_map *live, uint64_t key)
{
    const struct live_need *found = range_map_find(live, key, 1);

    return found ? found->number : 0;
}

/* Needs the lock. */
static void make_live(uint32_t number)
{
    const struct need *need = &needs[number - 1];
    struct live_need *item = malloc(sizeof *item);

    if (!item)
        return;
    *item = (struct live_need){{need->key, 1}, number};
    range_map_put(need->is_buffer ? &live_buffers : &live_handles, item);
}

/* Needs the lock. */
static uint32_t add_need(struct need need)
{
    if (!needs || (need_count & (need_count - 1)) == 0) {
        struct need *grown = realloc(needs, larger(2 * (size_t)need_count, 1) * sizeof *needs);

        if (!grown)
            return 0;
        needs = grown;
    }
    needs[need_count++] = need;
    make_live(need_count);
    return need_count;
}

static uint32_t calling_source(void)
{
    recorder_lock();
    uint32_t source = python_caller();
    recorder_unlock();
    return source || !settings.sources ? source : native_caller(NULL);
}

static cJSON *release_record(enum release_kind kind, uint32_t source)
{
    static const char *const names[RELEASE_KIND_COUNT] = RELEASE_KIND_NAMES;
    cJSON *record = report_record("release");

    json_put(record, "of", json_text(names[kind]));
    if (source)
        json_put(record, "source", json_count(source));
    return record;
}

/* Needs the lock. */
static void end_need(uint32_t number, enum release_kind kind, uint32_t source)
{
    struct need *need = &needs[number - 1];

    if (need->ended)
        return;
    cJSON *record = release_record(kind, source);

    need->ended = true;
    if (need->is_buffer && live_number(&live_buffers, need->key) == number)
        free(range_map_take(&live_buffers, need->key, 1));
    json_put(record, "need", json_count(number));
    recorder_note_locked(record);
}

static uint32_t note_handle(const void *handle)
{
    if (!handle)
        return 0;
    recorder_lock();
    uint32_t number = live_number(&live_handles, (uintptr_t)handle);
    if (!number)
        number = add_need((struct need){.key = (uintptr_t)handle});
    recorder_unlock();
    has_handles = true;
    return number;
}

/* The same address may be another call's variable, or a new buffer, by now. */
static uint32_t note_buffer(uint64_t address)
{
    recorder_lock();
    bool is_pageable = !memory_need_host(address);
    recorder_unlock();
    struct need fresh = {.key = address, .is_buffer = true};

    if (is_pageable)
        fresh.pageable = pageable_look(address);
    recorder_lock();
    uint32_t number = live_number(&live_buffers, address);
    const struct pageable *old = number ? &needs[number - 1].pageable : NULL;

    if (!old || old->address != fresh.pageable.address ||
        old->frame_top != fresh.pageable.frame_top ||
        old->return_address != fresh.pageable.return_address)
        number = add_need(fresh);
    recorder_unlock();
    if (is_pageable)
        may_be_unmet = true;
    return number;
}

void needs_note_code(const void *handle, const void *parent)
{
    const void *source = handle == parent ? parent : needs_source_of(parent);
    struct code *code = source ? malloc(sizeof *code) : NULL;

    recorder_lock();
    free(range_map_take(&codes, (uintptr_t)handle, 1));
    if (code) {
        *code = (struct code){handle_range(handle), source};
        range_map_put(&codes, code);
    }
    recorder_unlock();
}

const void *needs_source_of(const void *handle)
{
    recorder_lock();
    const struct code *code = range_map_find(&codes, (uintptr_t)handle, 1);
    const void *source = code ? code->source : NULL;
    recorder_unlock();
    return source;
}

static bool has_source(const void *code, const void *source)
{
    return ((const struct code *)code)->source == source;
}

void needs_forget_code(const void *source)
{
    recorder_lock();
    range_map_purge(&codes, has_source, source);
    recorder_unlock();
}

void needs_expect_kernel(const void *handle)
{
    expected_kernel = handle;
}

/* A module's function is asked each time, since a context takes it along unannounced. */
static const void *source_of_function(CUfunction function)
{
    const void *source = needs_source_of(expected_kernel);
    CUmodule module;

    if (!source)
        source = needs_source_of(function);
    if (source)
        return source;
    CUstreamCaptureMode mode = capture_mode_relax();

    if (driver.cuFuncGetModule(&module, function) == CUDA_SUCCESS)
        source = needs_source_of(module);
    capture_mode_restore(mode);
    return source;
}

uint32_t needs_note_work(const struct work *work)
{
    /* These graphs are given their inputs in blocks of their pool that then count as free. */
    static const char keeps_own_pool[] = "*/torch/_inductor/cudagraph_trees.py";
    const struct operation *op = &work->op;
    bool has_new_block = false;

    recorder_lock();
    for (uint32_t r = 0; r < op->region_count; r++) {
        memory_need_allocation(op->regions[r].address);
        has_new_block |= memory_could_need_block(op->regions[r].address);
    }
    if (has_new_block && !python_is_inside(keeps_own_pool))
        for (uint32_t r = 0; r < op->region_count; r++)
            memory_need_block(op->regions[r].address);
    recorder_unlock();
    if (work->kernel)
        return note_handle(source_of_function(work->function));
    return op->host_address ? note_buffer(op->host_address) : 0;
}

uint32_t needs_note_event(CUevent event)
{
    return note_handle(event);
}

uint32_t needs_note_event_node(CUgraphNode node, CUgraphNodeType type)
{
    CUevent event = NULL;

    if (type == CU_GRAPH_NODE_TYPE_EVENT_RECORD)
        driver.cuGraphEventRecordNodeGetEvent(node, &event);
    else if (type == CU_GRAPH_NODE_TYPE_WAIT_EVENT)
        driver.cuGraphEventWaitNodeGetEvent(node, &event);
    return note_handle(event);
}

uint32_t needs_begin_destroy(const void *handle)
{
    if (!has_handles)
        return 0;
    recorder_lock();
    uint32_t number = live_number(&live_handles, (uintptr_t)handle);
    free(range_map_take(&live_handles, (uintptr_t)handle, 1));
    recorder_unlock();
    return number;
}

void needs_end_destroy(uint32_t need, enum release_kind kind, CUresult result)
{
    if (!need)
        return;
    uint32_t source = result == CUDA_SUCCESS ? calling_source() : 0;

    recorder_lock();
    if (result == CUDA_SUCCESS)
        end_need(need, kind, source);
    else
        make_live(need);
    recorder_unlock();
    may_be_unmet = true;
}

static void note_release(enum release_kind kind, struct range range, uint32_t owner,
                         uint32_t source)
{
    cJSON *record = release_record(kind, source);

    json_put(record, "at", json_hex(range.base));
    json_put(record, "bytes", json_count(range.size));
    json_put(record, "owner", json_count(owner));
    recorder_note(record);
}

void needs_end_memory(struct range range, const struct needed_memory *memory)
{
    if (!memory->by_pointer && !memory->host.size)
        return;
    uint32_t source = calling_source();
    const struct live_need *buffer;

    if (memory->by_pointer)
        note_release(memory->kind == MEMORY_MAPPED ? RELEASE_MAPPING
                     : memory->is_variable         ? RELEASE_VARIABLE
                                                   : RELEASE_ALLOCATION,
                     range, memory->newest_owner, source);
    recorder_lock();
    while (memory->host.size &&
           (buffer = range_map_find(&live_buffers, memory->host.base, memory->host.size)))
        end_need(buffer->number, RELEASE_PINNED, source);
    recorder_unlock();
}

void needs_end_block(struct range range, uint32_t owner)
{
    if (owner)
        note_release(RELEASE_BLOCK, range, owner, calling_source());
}

bool needs_may_be_unmet(void)
{
    return may_be_unmet;
}

bool needs_check(uint32_t number)
{
    enum release_kind how;

    if (!number)
        return true;
    recorder_lock();
    struct need need = needs[number - 1];
    recorder_unlock();
    if (need.pageable.address && !need.ended && pageable_is_dead(&need.pageable, &how)) {
        recorder_lock();
        end_need(number, how, 0);
        recorder_unlock();
        return how != RELEASE_PAGES;
    }
    return need.is_buffer || !need.ended;
}
