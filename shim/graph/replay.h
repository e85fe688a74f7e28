/* shim/graph/replay.h: launches a graph, with probes or without, and records the launch. */
#pragma once

#include "shim/core.h"

CUresult replay_launch(const struct call *call, CUgraphExec exec, CUstream stream);
