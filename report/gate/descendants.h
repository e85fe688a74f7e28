/* report/gate/descendants.h: signals every process below one, whatever its group or session. */
#pragma once

#include <sys/types.h>

void descendants_signal(pid_t root, int number);

/* Only those with a handler, since the signal would kill the rest. Returns once they have taken
 * it, or after a second. */
void descendants_notify(pid_t root, int number);
