/* tests/standin/ptx/spawn_quietly.h: runs a tool from inside a program that must not notice. The
 * program gets no SIGCHLD, its wait calls see no child, and its stdin and stdout are untouched. */
#pragma once

#include <stdbool.h>

/* Runs the NULL-terminated command without LD_PRELOAD. True if it exits with 0. */
bool spawn_quietly(const char *const *arguments);
