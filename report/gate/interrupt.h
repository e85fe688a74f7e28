/* report/gate/interrupt.h: puts off Ctrl-C and its kin until what was started is cleaned up. */
#pragma once

#include <stdbool.h>

void interrupts_defer(void);

/* The signal that came, or 0. */
int interruption(void);

/* Whether the terminal sent it, and so to the whole foreground group. */
bool interruption_was_typed(void);

/* Ends the process by the signal, if one came. A shell's loop stops only for such an end. */
void interrupts_resume(void);
