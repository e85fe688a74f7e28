/* shim/message.h: the shim's only way to speak. It needs libc alone. */
#pragma once

/* Writes one line to standard error, whole, and leaves errno as it was. */
void shim_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* For a process that began with no standard error: whatever has its number now is something else.
 */
void shim_mute(void);
