/* report/judge/notes.h: what qualifies a verdict without changing it. */
#pragma once

#include "report/judge/verdict.h"

/* Takes over `note`. */
void notes_add(struct verdict *verdict, char *note);

void notes_gather(struct verdict *verdict, const struct examination *examination);

void note_missed_arming(struct verdict *verdict, const struct run *run);
