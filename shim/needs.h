/* shim/needs.h: what graphs' nodes need to stay alive, and a `release` record when it does not.
 * Device memory goes by its owner. Code, events and host buffers get a number, which is never 0.
 * Call without the recorder's lock, unless a function says otherwise. */
#pragma once

#include "report/release.h"
#include "shim/work.h"

/* For a node's work, once it is resolved: gives the number of its code or host buffer, or 0. */
uint32_t needs_note_work(const struct work *work);

uint32_t needs_note_event(CUevent event);

/* 0 for a node that has no event. */
uint32_t needs_note_event_node(CUgraphNode node, CUgraphNodeType type);

/* A module, library or kernel whose unloading ends `handle`, which is the same for a loaded one. */
void needs_note_code(const void *handle, const void *parent);

/* The module or library whose unloading ends `handle`, or NULL if that is not known. */
const void *needs_source_of(const void *handle);

/* The handle that the program gave to the call that this thread is in, or NULL. The driver gives a
 * node's kernel back as another one. */
void needs_expect_kernel(const void *handle);

/* The driver may reuse a handle at once, so its number is taken before the call that destroys it,
 * and settled by that call's answer. */
uint32_t needs_begin_destroy(const void *handle);
void needs_end_destroy(uint32_t need, enum release_kind kind, CUresult result);
void needs_forget_code(const void *source);

/* Each follows a release, and says nothing unless a node needs it. */
void needs_end_memory(struct range range, const struct needed_memory *memory);
void needs_end_block(struct range range, uint32_t owner);

/* Whether any number may be dead. If not, a launch need not ask about each. */
bool needs_may_be_unmet(void);

/* Before a launch. Looks at a pageable buffer, whose end no call announces. False if the launch
 * may crash: code or an event is gone, or the buffer has just been found unmapped. */
bool needs_check(uint32_t need);
