/* shim/handlers/handlers.h: a handler for each row of the hook table. Each makes the application's
 * call, with its own arguments, exactly once, and returns the driver's answer. */
#pragma once

#include <stdatomic.h>

#include "shim/core.h"

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define HANDLER(handler, params) CUresult on_##handler(const struct call *call, UNWRAP params);
#include "shim/hooks.def"

/* Puts a gap in the report the first time that `name`, whose work cannot be described, succeeds.
 * Returns `result`. */
CUresult note_unseen(atomic_bool *noted, const char *name, CUresult result);

void on_torch_block(uint64_t address, int64_t size);
void on_torch_tensor(const struct torch_tensor *tensor);
