/* What the programs here do with a piece of memory. */
#pragma once

#include "support.h"

enum { FEW = 4, FEW_BYTES = FEW * sizeof(float) };

/* Has a kernel write 2, 4, 6, 8 at `address`, and prints that. Then a graph and a direct launch
 * carry the pointer without following it, and `release` takes the memory away while both are
 * queued. They run again, and their result is printed.
 *
 *   blocked   until `release` has returned, the stream waits for a value that the host sets
 *   spinning  and does so in a kernel, as a collective does */
void try_memory(char **argv, CUdeviceptr address, void (*release)(CUdeviceptr));

extern size_t page;

/* One page of physical memory, and a mapping of it that no device may use yet. */
CUmemGenericAllocationHandle new_page(CUdevice device, CUmemAllocationHandleType handle_types);
CUdeviceptr map_page(CUmemGenericAllocationHandle handle);
void set_access(CUdeviceptr address, CUdevice device, CUmemAccess_flags flags);
