/* shim/violations.h: the report's records of phase machines, a rules file's and a program's own. */
#pragma once

#include "report/writer.h"

cJSON *machine_record(const char *name, const char *source);
cJSON *armed_record(uint32_t machine);
cJSON *matched_record(uint32_t machine, uint32_t transition);

/* Gives the machine the next id, from 1, and takes over its record. Needs the recorder's lock. */
uint32_t violations_announce(cJSON *record);

/* Writes and flushes what the devices have logged, ahead of the queue: behind a trap that never
 * moves again. For the drain thread. */
void violations_write(struct report_writer *writer);
