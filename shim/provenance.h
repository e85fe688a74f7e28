/* shim/provenance.h: where a report came from. Each function builds JSON for the caller to own. */
#pragma once

#include "report/json.h"
#include "shim/cuda_api.h"

/* The header's `run`: the process, its host, the driver and the settings. */
cJSON *provenance_run(const char *family, int driver_version);

cJSON *provenance_device(CUdevice device);

/* The CUDA and framework libraries that are loaded now, with their versions. */
cJSON *provenance_libraries(void);
