/* tests/standin/driver/managed.h: which stream owns managed memory, and hints on where it lives. */
#pragma once

#include "region.h"

void managed_attach_by_default(struct region *region);
/* Once the stream's work is done, what is attached to it goes back to its default. */
void managed_drop_stream(CUstream stream);
