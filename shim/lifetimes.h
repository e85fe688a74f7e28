/* shim/lifetimes.h: memory coming and going, in the shim's table and in the report.
 * Call without the recorder's lock. */
#pragma once

#include "shim/memory.h"

void lifetime_begin(struct range range, enum memory_kind kind, struct place place);
void lifetime_begin_as(const struct memory *memory);

/* The place of memory that the driver has just handed out; false if it cannot be told, which stops
 * the recording. */
bool lifetime_find_place(uint64_t address, struct place *place);

/* Managed memory that is first attached as `flags` say. */
struct memory lifetime_managed(struct range range, struct place place, unsigned flags);

/* Whether the program has had managed memory that the host cannot touch while any kernel runs. Work
 * without a kernel must then get none of the shim's. Takes no lock. */
bool lifetime_kernels_lock_host_out(void);

#define NO_ASSERT_BESIDE_MANAGED                                                                   \
    "a phase assert on work without a kernel would lock the host out of managed memory"

void lifetime_grant(struct range range, uint64_t devices);

/* Another process can now read and write the range. */
void lifetime_export(struct range range, uint64_t share);

/* Before the driver is asked: hides the range from new probes, and waits for the queued ones that
 * read it. Those on `ordered_stream`, if it is not NULL, run before the release anyway. */
void lifetime_begin_release(struct range range, CUstream ordered_stream);

/* The same for the allocation that starts at `address`. Returns it, with size 0 if none does. */
struct range lifetime_begin_free(uint64_t address, CUstream ordered_stream);

/* Settles either by the driver's answer, which it returns. */
CUresult lifetime_end_release(struct range range, CUresult result);

/* Before the driver is asked to end some devices' access; then settled like a release. */
void lifetime_begin_revoke(struct range range, uint64_t devices, CUstream ordered_stream);
void lifetime_end_revoke(struct range range, uint64_t devices, CUresult result);

/* Steps through the allocations that pass a filter. `memory` starts as all zeros. */
bool lifetime_next(struct memory_filter filter, struct memory *memory);

/* The devices to which a list of the driver's gives access, and those from which it takes it. */
struct access_change {
    uint64_t granted;
    uint64_t revoked;
};

struct access_change access_change_of(const CUmemAccessDesc *grants, size_t count);
