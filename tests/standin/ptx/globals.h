/* tests/standin/ptx/globals.h: gives a module's .global and .const variables their device memory
 * and first values. Most are never used, so each waits until it is. */
#pragma once

#include "index.h"

/* Fills in `symbol->storage`, once. The caller holds the module's lock. */
enum ptx_status globals_materialise(const struct module_index *index,
                                    const struct ptx_device *device, struct symbol *symbol);
