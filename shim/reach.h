/* shim/reach.h: whose device memory a context can read. Every function needs the recorder's lock.
 */
#pragma once

#include <stdbool.h>

#include "shim/cuda_api.h"

/* A green context has no memory of its own, and uses that of `primary`. NULL ends this. */
void reach_set_primary(CUcontext green, CUcontext primary);

/* The context that owns what `context` allocates. */
CUcontext reach_owner(CUcontext context);

/* Peer access goes one way. Returns whether it was enabled before. */
bool reach_set_peer(CUcontext reader, CUcontext owner, bool enabled);
bool reach_is_peer(CUcontext reader, CUcontext owner);

/* While a call that may end a context runs, no other context starts to read its memory. */
void reach_set_closing(CUcontext context, bool closing);
bool reach_is_closing(CUcontext context);

void reach_forget(CUcontext context);
