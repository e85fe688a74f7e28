/* tests/standin/cupti/library.h: what the files of the stand-in's libcupti share. */
#pragma once

#include "../driver/tool.h"

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <stdatomic.h>

/* Set once `attach_to_driver` has succeeded. */
extern const struct tool_table *driver;

/* Set once a fatal error has finalised the library. */
extern atomic_bool has_failed;

CUptiResult attach_to_driver(void);

/* Whether STANDIN_CUPTI is this word. */
bool setting_is(const char *word);

_Noreturn void stop(const char *message);
void *allocate(size_t size) __attribute__((returns_nonnull));

/* The members of struct tool. */
void on_call(struct tapped_call *call, bool has_returned);
void on_module_loaded(CUcontext context, uint32_t id);
void on_node(enum node_event event, CUgraphNode node, CUgraphNode original);
void *on_kernel_queued(const struct tapped_kernel *kernel);
void on_kernel_runs(void *opaque, bool has_ended);

void callbacks_reset(void);
void activity_reset(void);
