#include "shim/recorder.h"

#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "shim/draft.h"
#include "shim/driver.h"
#include "shim/float_mode.h"
#include "shim/message.h"
#include "shim/provenance.h"
#include "shim/settings.h"
#include "shim/violations.h"

enum {
    MILLISECOND = 1000 * 1000,
    POLL_INTERVAL = MILLISECOND / 2,
    IDLE_POLL_INTERVAL = 10 * MILLISECOND,
    FLUSH_INTERVAL = 25 * MILLISECOND,
    QUIET_BEFORE_IDLE = 50 * MILLISECOND,
    STILL_BEFORE_DRAFT = 50 * MILLISECOND,
    DRAFT_COST_RATIO = 5, /* between the time from one draft to the next, and that spent on one */
    EXIT_PATIENCE_SECONDS = 10,                 /* for the drain thread to make any move */
    PATIENCE = 2000 * MILLISECOND,              /* for probes that may never run */
    TIME_TO_FINISH_READING = 250 * MILLISECOND, /* for a probe that began before its cancellation */
    MAX_QUEUED_HOST_BYTES = 32 << 20,           /* values of copies that the host read itself */
    MAX_QUEUED_CHARGE = 80 << 20,
    CHARGE_FOR_PROBES = MAX_QUEUED_CHARGE / 4 * 3, /* past it, only launches are written down */
    MALLOC_OVERHEAD = 16,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local volatile sig_atomic_t holds_lock;
static struct queue_entry *oldest;
static struct queue_entry **newest_link = &oldest;
static uint64_t queued_entries;
static uint64_t written_entries;
static uint64_t queued_charge;
static bool report_says_idle;

static struct report_writer *writer;
static pthread_t drain_thread;
static atomic_bool has_started;
static atomic_bool lacks_memory;
static atomic_bool running;
static atomic_bool exiting;
static atomic_bool stopped;
static atomic_bool device_failed;
static atomic_bool stop_is_on_disk;
static _Atomic uint64_t drain_rounds;
static bool has_trapped; /* for the drain thread */
static atomic_bool values_wanted = true;
static _Atomic uint64_t queued_host_bytes;

static char stop_reason[600];
static atomic_bool stop_reason_ready;

void recorder_lock(void)
{
    holds_lock = true;
    pthread_mutex_lock(&lock);
}

void recorder_unlock(void)
{
    pthread_mutex_unlock(&lock);
    holds_lock = false;
}

bool recorder_is_locked_here(void)
{
    return holds_lock;
}

bool recorder_is_running(void)
{
    return running;
}

/* Not by `running`, which is already false while the last records are written at exit. */
static bool is_first_stop(void)
{
    if (atomic_exchange(&stopped, true))
        return false;
    running = false;
    /* At once: a kill may come before the drain thread wakes, and "idle" would be untrue. */
    report_writer_set_state(writer, STATE_LOST);
    return true;
}

void recorder_stop(const char *format, ...)
{
    va_list arguments;

    if (!is_first_stop())
        return;
    va_start(arguments, format);
    vsnprintf(stop_reason, sizeof stop_reason, format, arguments);
    va_end(arguments);
    stop_reason_ready = true;
    shim_say("recording stopped: %s. The program runs on.", stop_reason);
}

void recorder_note_no_memory(void)
{
    lacks_memory = true;
    if (has_started)
        recorder_stop(OUT_OF_MEMORY);
}

void recorder_note_trap(void)
{
    if (is_first_stop()) {
        snprintf(stop_reason, sizeof stop_reason, "a phase assert stopped the program");
        stop_reason_ready = true;
    }
    has_trapped = true;
}

CUresult recorder_notice_fault(CUresult result)
{
    if (driver_error_is_sticky(result)) {
        recorder_stop("a kernel has failed with %s", driver_error_name(result));
        device_failed = true;
    }
    return result;
}

bool recorder_check(CUresult result, const char *action)
{
    if (recorder_notice_fault(result) != CUDA_SUCCESS)
        recorder_stop("cannot %s: %s", action, driver_error_name(result));
    return result == CUDA_SUCCESS;
}

/* Needs the lock. A stop may cut in between the test and the write, so it is looked for after. */
static void set_state(enum report_state state)
{
    report_writer_set_state(writer, state);
    if (stopped)
        report_writer_set_state(writer, STATE_LOST);
    report_says_idle = state == STATE_IDLE;
}

void recorder_charge(struct queue_entry *entry, uint64_t bytes)
{
    /* One huge graph, which its shadow holds anyway, must not fill the queue. */
    bytes = smaller(bytes + MALLOC_OVERHEAD, MAX_QUEUED_CHARGE / 8 - entry->charge);
    entry->charge += bytes;
    queued_charge += bytes;
}

struct queue_entry *recorder_open_entry(enum entry_kind kind)
{
    if (queued_charge >= MAX_QUEUED_CHARGE)
        recorder_stop("%llu operations are waiting for the GPU or the disk%s",
                      (unsigned long long)queued_entries,
                      settings.waits_when_full ? "" : "; PHASESHIM_WHEN_FULL=wait waits for them");
    if (!running)
        return NULL;
    struct queue_entry *entry = calloc(1, sizeof *entry);

    if (!entry) {
        recorder_stop(OUT_OF_MEMORY);
        return NULL;
    }
    /* Before the work starts, or a kill could leave a report that claims to be complete. */
    if (report_says_idle)
        set_state(STATE_BUSY);
    entry->kind = kind;
    *newest_link = entry;
    newest_link = &entry->next;
    queued_entries++;
    recorder_charge(entry, sizeof *entry);
    return entry;
}

void recorder_note_locked(cJSON *record)
{
    char *note = json_print(record);
    struct queue_entry *entry = note ? recorder_open_entry(ENTRY_NOTE) : NULL;

    if (!note)
        recorder_stop(OUT_OF_MEMORY);
    if (!entry) {
        free(note);
        return;
    }
    entry->note = note;
    recorder_charge(entry, strlen(note));
    entry->state = ENTRY_SUBMITTED;
}

void recorder_note(cJSON *record)
{
    recorder_lock();
    recorder_note_locked(record);
    recorder_unlock();
}

bool recorder_attach_frame(struct queue_entry *entry, struct context *context, struct plan *plan)
{
    entry->dropped =
        context->gone || queued_charge >= CHARGE_FOR_PROBES ||
        !plan_take_frame(plan, &context->ring, values_wanted, &entry->frame, &entry->layout);
    if (entry->dropped)
        return false;
    entry->context = context;
    entry->plan = plan_hold(plan);
    return true;
}

bool recorder_admit_host_bytes(struct queue_entry *entry, uint64_t bytes)
{
    if (queued_host_bytes + bytes > MAX_QUEUED_HOST_BYTES)
        return false;
    queued_host_bytes += bytes;
    entry->host_bytes += bytes;
    return true;
}

void recorder_retire_ring(struct context *context)
{
    struct ring *ring = &context->ring;

    if (context->gone && ring->host && ring->frames_returned == ring->frames_taken) {
        /* A green context's registration outlives it, so the addresses must not be reused. */
        (void)mmap(ring->host, ring->size, PROT_NONE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0);
        ring->host = NULL;
    }
}

static void sleep_for(long nanoseconds)
{
    nanosleep(&(struct timespec){.tv_nsec = nanoseconds}, NULL);
}

static int64_t now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * 1000 * MILLISECOND + time.tv_nsec;
}

static bool awaits_probes(const struct queue_entry *entry)
{
    return entry->plan && entry->state != ENTRY_STRANDED && !entry->context->gone &&
           !device_failed && !frame_is_done(&entry->frame);
}

/* A frame takes a quarter of the ring at most, and as much may be lost where the ring wraps. */
static bool has_room(const struct context *context)
{
    const struct ring *ring = context ? &context->ring : NULL;

    return queued_charge < CHARGE_FOR_PROBES / 2 && queued_host_bytes < MAX_QUEUED_HOST_BYTES / 2 &&
           (!ring || (ring->head - ring->tail <= ring->size / 4 &&
                      ring->frames_taken - ring->frames_returned < PROBE_COUNTERS / 2));
}

void recorder_wait_for_room(const struct context *context)
{
    /* The count at which the queue was given up on. Until it moves, nobody waits again. */
    static uint64_t stuck_at = UINT64_MAX;
    uint64_t written = UINT64_MAX;

    for (int64_t moved_at = 0; settings.waits_when_full && running; sleep_for(POLL_INTERVAL)) {
        recorder_lock();
        /* Unlike the disk, the device or a hook may wait for what this thread does next. */
        bool may_be_stuck = oldest && (oldest->state == ENTRY_OPEN || awaits_probes(oldest));

        if (!may_be_stuck || written != written_entries)
            moved_at = now();
        written = written_entries;
        if (may_be_stuck && now() - moved_at > PATIENCE)
            stuck_at = written;
        bool goes_on = has_room(context) || (may_be_stuck && stuck_at == written);

        recorder_unlock();
        if (goes_on)
            return;
    }
}

struct readers {
    const struct context *context; /* of the oldest; NULL if there is none */
    const struct queue_entry *oldest;
};

struct ordered_stream {
    CUstream handle;
    CUcontext context; /* for the legacy handle, behind which each has a stream of its own */
};

static bool is_on(const struct queue_entry *entry, struct ordered_stream stream)
{
    return entry->stream == stream.handle &&
           (stream.handle != CU_STREAM_LEGACY || entry->context->place.context == stream.context);
}

static struct readers find_readers(struct range range, struct ordered_stream ordered, bool cancel)
{
    struct readers readers = {0};

    recorder_lock();
    for (const struct queue_entry *entry = oldest; entry && (cancel || !readers.oldest);
         entry = entry->next) {
        if (!awaits_probes(entry) || is_on(entry, ordered) ||
            frame_header(&entry->frame)->cancelled || !plan_reads(entry->plan, range))
            continue;
        readers = (struct readers){entry->context, entry};
        if (cancel)
            __atomic_store_n(&frame_header(&entry->frame)->cancelled, true, __ATOMIC_SEQ_CST);
    }
    recorder_unlock();
    return readers;
}

void recorder_wait_for_probes(struct range range, CUstream ordered_stream, bool driver_waits)
{
    const struct queue_entry *awaited = NULL;
    int64_t healthy_at = now();
    int64_t moved_at = healthy_at;
    /* cuda.h only says that a free may wait, so even that wait has an end. */
    int64_t patience = driver_waits ? INT64_C(30) * PATIENCE : PATIENCE;

    /* Each thread has a stream of its own behind this one handle. */
    struct ordered_stream ordered = {ordered_stream == CU_STREAM_PER_THREAD ? NULL : ordered_stream,
                                     NULL};

    if (ordered_stream == CU_STREAM_LEGACY)
        driver.cuCtxGetCurrent(&ordered.context);
    for (struct readers readers; (readers = find_readers(range, ordered, false)).oldest;
         sleep_for(POLL_INTERVAL)) {
        moved_at = readers.oldest == awaited ? moved_at : now();
        awaited = readers.oldest;
        /* An error that is not known to be fatal leaves it open whether the probes will run. */
        if (recorder_check(context_health(readers.context), "wait for probes"))
            healthy_at = now();
        /* The stream may be waiting for something that this thread does next. */
        if (now() - healthy_at > PATIENCE || now() - moved_at > patience) {
            find_readers(range, ordered, true);
            sleep_for(TIME_TO_FINISH_READING);
        }
    }
}

void recorder_settle(void)
{
    uint64_t queued = UINT64_MAX;

    for (int64_t moved_at = now(); running && now() - moved_at < PATIENCE;
         sleep_for(POLL_INTERVAL)) {
        /* This may be a signal handler, which has interrupted the lock's holder. */
        if (pthread_mutex_trylock(&lock) != 0)
            continue;
        bool idle = report_says_idle;

        moved_at = queued_entries < queued ? now() : moved_at;
        queued = smaller(queued, queued_entries);
        pthread_mutex_unlock(&lock);
        if (idle)
            return;
    }
}

void recorder_save_after_fault(CUresult answer)
{
    static atomic_bool has_waited;

    if (!driver_error_is_sticky(recorder_notice_fault(answer)))
        return;
    for (int64_t began = now();
         !stop_is_on_disk && !exiting && !has_waited && now() - began < PATIENCE;)
        sleep_for(POLL_INTERVAL);
    has_waited = true;
}

/* Only the drain thread uses what follows. */
static bool report_is_sealed;

static void seal_report(void)
{
    if (!report_is_sealed && stop_reason_ready)
        report_writer_append(writer, json_print(gap_record(stop_reason)));
    report_is_sealed = stop_reason_ready;
}

static void flush_report(void)
{
    violations_write(writer);
    int error = report_writer_flush(writer);

    if (error)
        recorder_stop("cannot write the report: %s", strerror(-error));
    stop_is_on_disk = report_is_sealed;
}

static void check_disk_use(void)
{
    values_wanted = report_writer_keeps_values(writer);
    if (report_writer_size(writer) < settings.disk_bytes)
        return;
    recorder_stop("the report has reached its cap of %llu bytes; raise PHASESHIM_DISK, or probe "
                  "less with PHASESHIM_EVERY",
                  (unsigned long long)settings.disk_bytes);
    seal_report();
}

static void remove_oldest(void)
{
    struct queue_entry *entry = oldest;

    recorder_lock();
    oldest = entry->next;
    if (!oldest)
        newest_link = &oldest;
    queued_entries--;
    written_entries++;
    queued_charge -= entry->charge;
    if (entry->plan) {
        ring_return(&entry->context->ring, &entry->frame);
        recorder_retire_ring(entry->context);
    }
    recorder_unlock();
    queued_host_bytes -= entry->host_bytes;
    entry_free(entry);
}

enum progress { QUEUE_EMPTY, QUEUE_WAITING, QUEUE_MOVED };

static enum progress drain_oldest(bool give_up_waiting)
{
    recorder_lock();
    const struct queue_entry *entry = oldest;
    recorder_unlock();

    if (!entry)
        return QUEUE_EMPTY;
    if (entry->state == ENTRY_OPEN || (awaits_probes(entry) && !give_up_waiting))
        return QUEUE_WAITING;
    if (!report_is_sealed) {
        entry_write(entry, writer, WRITE_FINAL);
        check_disk_use();
    }
    remove_oldest();
    return QUEUE_MOVED;
}

/* A flush takes the draft's place, so one that holds finished work is made again at once. */
static void draft_if_due(enum progress progress, bool stands_still)
{
    static int64_t due_at;
    static bool has_finished_work;
    int64_t began = now();

    if (progress == QUEUE_EMPTY)
        draft_withdraw(writer);
    if (progress != QUEUE_WAITING || report_is_sealed || began < due_at ||
        !(stands_still || has_finished_work))
        return;
    recorder_lock();
    const struct queue_entry *first = oldest;
    uint64_t count = queued_entries;
    recorder_unlock();

    has_finished_work = draft_write(first, count, writer);
    due_at = began + DRAFT_COST_RATIO * (now() - began);
}

static void declare_if_drained(enum report_state state)
{
    recorder_lock();
    if (!oldest && (state != STATE_IDLE || !report_says_idle))
        set_state(state);
    recorder_unlock();
}

static void *drain(void *unused)
{
    int64_t moved_at = now();
    int64_t unblocked_at = moved_at;
    int64_t flushed_at = moved_at;
    bool give_up_waiting = false;

    /* A thread inherits its creator's. */
    float_mode_reset();
    for (;;) {
        bool exit_seen = exiting;
        enum progress progress = drain_oldest(give_up_waiting);
        int64_t time = now();

        drain_rounds++;
        if (progress == QUEUE_MOVED)
            moved_at = time;
        if (progress != QUEUE_WAITING)
            unblocked_at = time;
        if (progress == QUEUE_EMPTY)
            seal_report();
        if (exit_seen &&
            (progress == QUEUE_EMPTY || (progress == QUEUE_WAITING && give_up_waiting)))
            break;
        give_up_waiting |= has_trapped || (exit_seen && time - unblocked_at > PATIENCE);

        bool quiet = progress == QUEUE_EMPTY && time - moved_at > QUIET_BEFORE_IDLE;
        if (quiet || time - flushed_at > FLUSH_INTERVAL) {
            flush_report();
            draft_if_due(progress, time - unblocked_at > STILL_BEFORE_DRAFT);
            flushed_at = time;
        }
        if (quiet)
            declare_if_drained(STATE_IDLE);
        if (progress != QUEUE_MOVED)
            sleep_for(quiet ? IDLE_POLL_INTERVAL : POLL_INTERVAL);
    }
    seal_report();
    /* Again, for those that were loaded on demand. */
    if (!report_is_sealed)
        report_writer_append(writer, json_print(provenance_libraries()));
    flush_report();
    declare_if_drained(STATE_DONE);
    return unused;
}

int recorder_start(struct report_writer *report)
{
    sigset_t all;
    sigset_t previous;

    writer = report;
    running = true;
    /* The program's signals are for its own threads. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    int error = pthread_create(&drain_thread, NULL, drain, NULL);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (error) {
        running = false;
        return error;
    }
    pthread_setname_np(drain_thread, "phaseshim");
    has_started = true;
    if (lacks_memory)
        recorder_stop(OUT_OF_MEMORY);
    return 0;
}

void recorder_finish(void)
{
    running = false;
    exiting = true;
    /* A signal handler may call exit while its thread holds a lock that the drain thread needs,
     * such as malloc's. */
    for (uint64_t rounds = UINT64_MAX; rounds != drain_rounds;) {
        struct timespec deadline;

        rounds = drain_rounds;
        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_sec += EXIT_PATIENCE_SECONDS;
        if (pthread_timedjoin_np(drain_thread, NULL, &deadline) == 0)
            return;
    }
}
