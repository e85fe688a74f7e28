/* report/doctor/check_machine.c: the driver, the GPUs and CUPTI. */
#include <stdlib.h>
#include <string.h>

#include "report/doctor/checkup.h"
#include "report/read/alloc.h"

#define IN_CONTAINER "In a container, pass the GPU in, as with docker run --gpus all."

enum { OLDEST_DRIVER = 12040 };

/* CUresult's, since nothing here includes cuda.h. */
enum { STUB_LIBRARY = 34, NO_DEVICE = 100, DRIVER_MISMATCH = 803, COMPAT_NOT_SUPPORTED = 804 };

static const char *fix_for_start(int code)
{
    switch (code) {
    case STUB_LIBRARY:
        return "This libcuda.so.1 is the toolkit's stub. Take its folder out of LD_LIBRARY_PATH.";
    case DRIVER_MISMATCH:
        return "The library and the kernel module are of different versions. Reboot after a "
               "driver update.";
    case COMPAT_NOT_SUPPORTED:
        return "This GPU cannot use cuda-compat. Take its folder off the loader's path.";
    default:
        return "See that nvidia-smi works, and that you may open /dev/nvidia*.";
    }
}

static bool check_driver(struct checkup *checkup, const cJSON *survey)
{
    int version = number_at(survey, "driver");
    int code = number_at(survey, "start_code");
    const char *fix = NULL;
    char *text;

    if (*text_at(survey, "load_error")) {
        text = must_format("there is no NVIDIA driver: %s", text_at(survey, "load_error"));
        fix = "Install NVIDIA's driver, 550 or later. " IN_CONTAINER;
    } else if (code && code != NO_DEVICE) {
        text = must_format("it does not start: %s (%d)", text_at(survey, "start_error"), code);
        fix = fix_for_start(code);
    } else {
        text = must_format("for CUDA %d.%d", version / 1000, version % 1000 / 10);
        if (version < OLDEST_DRIVER)
            fix = "Update it to 550 or later, which is for CUDA 12.4.";
    }
    checkup_note(checkup, TOPIC_DRIVER, fix ? HEALTH_PROBLEM : HEALTH_OK, text, fix);
    return !fix;
}

static void note_no_gpu(struct checkup *checkup)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");

    if (visible)
        checkup_note(checkup, TOPIC_GPU, HEALTH_PROBLEM,
                     must_format("the driver shows none, with CUDA_VISIBLE_DEVICES='%s'", visible),
                     "Unset that variable, or give it a number from nvidia-smi -L.");
    else
        checkup_note(checkup, TOPIC_GPU, HEALTH_PROBLEM, must_format("the driver shows none"),
                     "See that nvidia-smi -L lists one. " IN_CONTAINER);
}

static void check_gpu(struct checkup *checkup, int ordinal, const cJSON *device, int driver)
{
    struct image_target target = {number_at(device, "sm"), driver};
    char problem[MANIFEST_PROBLEM_SIZE];
    const struct kernel_image *image =
        manifest_choose(&checkup->manifest, "probe", target, problem);
    const char *name = text_at(device, "name");

    if (!image) {
        checkup_note(checkup, TOPIC_GPU, HEALTH_PROBLEM,
                     must_format("%d: %s cannot be probed: %s", ordinal, name, problem),
                     "Use a GPU and a driver that one image fits, or install phaseshim again. "
                     "Hide other GPUs with CUDA_VISIBLE_DEVICES.");
        return;
    }
    checkup_note(checkup, TOPIC_GPU, HEALTH_OK,
                 must_format("%d: %s (sm_%d) takes %s", ordinal, name, target.sm, image->file.path),
                 NULL);
    if (checkup->gpu < 0)
        checkup->gpu = ordinal;
}

static void check_gpus(struct checkup *checkup, const cJSON *survey)
{
    const cJSON *devices = cJSON_GetObjectItemCaseSensitive(survey, "devices");
    int ordinal = 0;

    for (const cJSON *device = devices ? devices->child : NULL; device; device = device->next)
        check_gpu(checkup, ordinal++, device, number_at(survey, "driver"));
    if (!ordinal)
        note_no_gpu(checkup);
}

bool check_driver_and_gpus(struct checkup *checkup)
{
    char *trial = must_format("%s/phaseshim-trial", checkup->home);
    char *answer = checkup_file(checkup, "survey", ".answer");
    char *const words[] = {trial, "survey", answer, NULL};
    char *problem = checkup_record(
        checkup, &(struct examined_run){"survey", "a look at the driver", "off", .words = words});
    struct json_source survey = {0};

    if (!problem && !json_source_read(answer, &survey))
        problem = must_format("phaseshim-trial's answer is unusable: %s", survey.problem);
    if (problem)
        checkup_note(checkup, TOPIC_DRIVER, HEALTH_PROBLEM, problem, fix_for_start(0));
    else if (check_driver(checkup, survey.root))
        check_gpus(checkup, survey.root);
    json_source_free(&survey);
    free(answer);
    free(trial);
    return checkup->gpu >= 0;
}

#define WITHOUT_CUPTI ", so there are no kernel times, and calls that bypass the hooks go unseen"

void check_cupti(struct checkup *checkup)
{
    static const struct {
        const char *state;
        const char *text;
        const char *fix;
    } states[] = {
        {"attached", "the shim attaches to it", NULL},
        {"absent", "no libcupti.so.12 or .13 was found" WITHOUT_CUPTI,
         "Put the toolkit's extras/CUPTI/lib64, or the lib folder of the nvidia-cuda-cupti wheel, "
         "in LD_LIBRARY_PATH."},
        {"taken", "another tool holds it" WITHOUT_CUPTI,
         "Record outside Nsight, cuda-gdb and other profilers."},
        {NULL, "it refused the shim" WITHOUT_CUPTI,
         "Use a CUPTI that is no newer than the driver and knows this GPU."},
    };
    size_t i = 0;

    if (!checkup->cupti)
        return;
    while (states[i].state && strcmp(states[i].state, checkup->cupti) != 0)
        i++;
    checkup_note(checkup, TOPIC_CUPTI, states[i].fix ? HEALTH_WARNING : HEALTH_OK,
                 must_format("%s", states[i].text), states[i].fix);
}
