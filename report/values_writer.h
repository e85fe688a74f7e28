/* report/values_writer.h: stores snapshots, compressed and once per content. Not locked. */
#pragma once

#include "report/output_file.h"
#include "report/records.h"
#include "report/values_format.h"

struct values_writer;

/* What the file begins with. */
struct values_header values_opening(uint64_t run_id);

/* Each returns 0 or a negative errno. The writer takes over `fd`, even on failure. */
int values_writer_open(int fd, uint64_t run_id, struct values_writer **out);

/* Gives the blob's offset. Unless `may_grow`, new content is not stored and gives NO_BLOB. */
int values_writer_store(struct values_writer *writer, const struct snapshot *snapshot,
                        bool may_grow, uint64_t *blob);

struct output_file *values_writer_file(struct values_writer *writer);
void values_writer_close(struct values_writer *writer);
