/* shim/recorder.h: the queue from the hooks to the report, and the thread that drains it.
 *
 * One lock guards the queue and the shim's tables. It is never held across a driver call, since
 * any of those may block, nor while the report is flushed. */
#pragma once

#include "shim/entry.h"

#define OUT_OF_MEMORY "the host is out of memory"

/* Takes over the writer. Returns 0 or an errno. */
int recorder_start(struct report_writer *report);

/* For the process's exit. Reads host memory only, since the driver may be gone. */
void recorder_finish(void);

bool recorder_is_running(void);

/* Ends the recording for good and says why, once. What is queued still reaches the report, and
 * the program runs on. With or without the lock. */
void recorder_stop(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Stops for want of memory; if the recording has not begun, as soon as it does. */
void recorder_note_no_memory(void);

/* Stops with no message, when a phase assert is about to trap. For the drain thread. */
void recorder_note_trap(void);

/* Stops if `result`, the answer to any call, says that a kernel has failed. Returns it. */
CUresult recorder_notice_fault(CUresult result);

/* The same for an answer that the program is about to get. Since that may be its end, a fault is
 * on disk when this returns. Call without the lock, and with no entry open. */
void recorder_save_after_fault(CUresult answer);

/* Whether one of the shim's own driver calls succeeded; if not, stops: "cannot <action>". */
bool recorder_check(CUresult result, const char *action);

void recorder_lock(void);
void recorder_unlock(void);

/* True in a signal handler that has interrupted a hook at such a point. */
bool recorder_is_locked_here(void);

/* Each takes over `record`. */
void recorder_note(cJSON *record);
void recorder_note_locked(cJSON *record);

/* Queues an open entry, or returns NULL and stops. The hook fills it in, and gives it up by setting
 * its state. Needs the lock. */
struct queue_entry *recorder_open_entry(enum entry_kind kind);

/* Counts memory that the entry holds towards the queue's budget. Needs the lock. */
void recorder_charge(struct queue_entry *entry, uint64_t bytes);

/* With PHASESHIM_WHEN_FULL=wait, returns once an operation's probes are sure of room, or the device
 * has stood still for a while. `context` may be NULL. Call without the lock. */
void recorder_wait_for_room(const struct context *context);

/* Gives the entry a frame and a hold on the plan, or marks it as dropped. Needs the lock. */
bool recorder_attach_frame(struct queue_entry *entry, struct context *context, struct plan *plan);

/* Whether the entry may hold this many more bytes of values until it is written. */
bool recorder_admit_host_bytes(struct queue_entry *entry, uint64_t bytes);

/* Unmaps a dead context's ring once nothing in the queue uses it. Needs the lock. */
void recorder_retire_ring(struct context *context);

/* Waits for queued probes that read `range`, which is about to be released. Probes on
 * `ordered_stream`, if it is not NULL, run before the release anyway. Probes that make no progress
 * are cancelled, much later if the driver is expected to wait too. */
void recorder_wait_for_probes(struct range range, CUstream ordered_stream, bool driver_waits);

/* Returns once the report is whole and says so, or the queue has stood still for a while. */
void recorder_settle(void);
