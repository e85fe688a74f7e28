/* cupti/nvtx.h: turns NVTX's calls into those of cupti/ranges.h. */
#pragma once

#define NVTX_TOOL_VARIABLE "NVTX_INJECTION64_PATH"

/* NVTX calls this once for each library or executable that uses it. */
int nvtx_attach(const void *(*get_export_table)(unsigned id));
