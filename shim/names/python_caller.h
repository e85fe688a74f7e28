/* shim/names/python_caller.h: the line of Python behind the calling thread's CUDA call.
 *
 * Frameworks give up the interpreter's lock before they launch, and taking it here could deadlock
 * them. But a thread's own frames stand still while it is in C, so they are read in place, and only
 * functions that change nothing are called. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Looks for an interpreter whose layout is known. */
void python_caller_start(void);

/* The innermost frame that is not a framework's, as a source's id; 0 if the thread has no frames.
 * Needs the recorder's lock. */
uint32_t python_caller(void);

/* Whether any of the thread's frames is in a file that fits the glob. */
bool python_is_inside(const char *glob);
