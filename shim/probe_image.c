#include "shim/probe_image.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "manifest/manifest.h"
#include "shim/driver.h"
#include "shim/message.h"
#include "shim/recorder.h"
#include "shim/settings.h"

#define IMAGE_NAME "probe"

static struct manifest manifest;
static char manifest_problem[MANIFEST_PROBLEM_SIZE];
static int driver_in_use;

static CUresult describe_target(CUdevice device, struct image_target *target)
{
    int major = 0;
    int minor = 0;
    CUresult result =
        driver.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);

    if (result == CUDA_SUCCESS)
        result = driver.cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                                             device);
    *target = (struct image_target){major * 10 + minor, driver_in_use};
    return result;
}

/* Before cuInit the driver does not say, and each context is left to find out. */
static bool may_probe_some_device(void)
{
    char problem[MANIFEST_PROBLEM_SIZE];
    struct image_target target;
    int count = 0;

    if (driver.cuDeviceGetCount(&count) != CUDA_SUCCESS || count == 0)
        return true;
    for (CUdevice device = 0; device < count; device++) {
        if (describe_target(device, &target) != CUDA_SUCCESS)
            return true;
        char *image = manifest_read_image(&manifest, IMAGE_NAME, target, problem);
        bool found = image != NULL;

        free(image);
        if (found)
            return true;
    }
    return false;
}

void probe_image_start(const char *folder, int driver_version)
{
    driver_in_use = driver_version;
    if (!manifest_read(folder, &manifest, manifest_problem) || !may_probe_some_device())
        settings.level = LEVEL_TRACE;
}

static void go_without(const char *problem)
{
    static char last_said[MANIFEST_PROBLEM_SIZE];
    char reason[MANIFEST_PROBLEM_SIZE + 64];

    if (!recorder_is_running() || strcmp(problem, last_said) == 0)
        return;
    snprintf(last_said, sizeof last_said, "%s", problem);
    shim_say("%s. Recording at the trace level, with no probes or phase rules; see phasediff "
             "doctor.",
             problem);
    snprintf(reason, sizeof reason, "it fell back to the trace level, as %s", problem);
    recorder_note(gap_record(reason));
}

char *probe_image_for(CUdevice device)
{
    char problem[MANIFEST_PROBLEM_SIZE];
    struct image_target target;

    if (manifest_problem[0]) {
        go_without(manifest_problem);
        return NULL;
    }
    if (!recorder_check(describe_target(device, &target), "learn the GPU's architecture"))
        return NULL;
    char *image = manifest_read_image(&manifest, IMAGE_NAME, target, problem);

    if (!image)
        go_without(problem);
    return image;
}
