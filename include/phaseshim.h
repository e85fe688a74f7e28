/* phaseshim.h: phase asserts that a program places itself, and hints for the shim.
 *
 * A checker holds a phase in device memory. Each update is a kernel that compares the phase with
 * the one it expects and stores the next, so it also runs in every replay of a CUDA graph.
 *
 * Build with `pkg-config --cflags --libs phaseshim`. The preload is optional: with it, violations
 * also reach the report. Every function may be called from any thread. A checker's that return an
 * int give 0, or -1 with the cause in phaseshim_error(). */
#ifndef PHASESHIM_H
#define PHASESHIM_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct phaseshim_checker phaseshim_checker;

/* A cudaStream_t or a CUstream. NULL is the legacy default stream, which is refused while a
 * blocking stream is being captured. */
typedef struct CUstream_st *phaseshim_stream;

/* The device of the calling thread's context, or else device 0. */
#define PHASESHIM_CURRENT_DEVICE (-1)

/* A violation is printed and counted, and the program goes on. Without this flag it is printed and
 * raises a device-side assert, so the program's next synchronisation fails. */
#define PHASESHIM_RECORD_AND_CONTINUE 1U

/* Each call of phaseshim_checker_update prints a line on standard error. A replay prints none. */
#define PHASESHIM_LOG_UPDATES 2U

/* The last failure on this thread, as a sentence. */
const char *phaseshim_error(void);

/* Asserts start off, so warm-up and capture may break the order. `name` is for messages, and may
 * be NULL. The checker lives in the thread's context if that is on `device`, else in the device's
 * primary context. */
int phaseshim_checker_create(const char *name, int device, int32_t initial_phase, unsigned flags,
                             phaseshim_checker **checker);

/* Makes no CUDA call: its memory is freed when the next checker is created, or never if a graph
 * has captured it. */
void phaseshim_checker_destroy(phaseshim_checker *checker);

/* Each of these launches one kernel on `stream`. None allocates device memory or waits, so all can
 * be captured. */

/* Stores `next_phase`, even on a mismatch. A NULL `caller` is the empty name. */
int phaseshim_checker_update(phaseshim_checker *checker, int32_t expect_phase, int32_t next_phase,
                             const char *caller, phaseshim_stream stream);

/* Turns asserts on, in graphs that were captured earlier too, and restores the initial phase. */
int phaseshim_checker_enable_assert(phaseshim_checker *checker, phaseshim_stream stream);

/* Restores the initial phase, and leaves asserts as they are. */
int phaseshim_checker_reset(phaseshim_checker *checker, phaseshim_stream stream);

/* Waits for `stream` and reads the device's state. Any of the three outputs may be NULL. */
int phaseshim_checker_read(phaseshim_checker *checker, phaseshim_stream stream, int32_t *phase,
                           int *assert_enabled, uint64_t *violations);

/* Gives a phase a name for messages and the report. */
int phaseshim_checker_name_phase(phaseshim_checker *checker, int32_t phase, const char *name);

/* Callers get tags from 1, in the order of their first update. NULL for a tag that none has. The
 * name lives as long as the checker. */
const char *phaseshim_checker_caller(phaseshim_checker *checker, uint32_t tag);

/* 1 if the shim is preloaded and not switched off, else 0. The calls below do nothing without it.
 */
int phaseshim_is_preloaded(void);

/* Starts the window of probed steps at the next operation; see PHASESHIM_ARM. */
void phaseshim_arm(void);

/* Bracket a part of a model on this thread, as a range does. `path` is its full name. */
void phaseshim_enter_module(const char *path);
void phaseshim_leave_module(void);

#ifdef __cplusplus
}
#endif

#endif
