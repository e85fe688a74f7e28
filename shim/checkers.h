/* shim/checkers.h: the shim's side of the phase checkers that a program calls itself. */
#pragma once

#include "phase/link.h"

const struct shim_link *checkers_link(void *(*find)(const char *));

/* Notes, once, that an armed checker has been updated. Needs the recorder's lock. */
void checkers_note_update(uint32_t machine);
