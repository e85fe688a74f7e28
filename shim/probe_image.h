/* shim/probe_image.h: the probe kernels for a device, from the manifest beside the core. */
#pragma once

#include "shim/cuda_api.h"

/* Before the report is opened. Lowers the level to `trace` if no device can be probed. */
void probe_image_start(const char *folder, int driver_version);

/* The device's image, checked, for the caller to load and free. NULL if it has none; the user has
 * then been told why, and the report has a gap. One call at a time, without the recorder's lock. */
char *probe_image_for(CUdevice device);
