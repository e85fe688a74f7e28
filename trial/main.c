/* trial/main.c: the CUDA program that `phasediff doctor` runs, so that a driver which crashes or
 * hangs takes only this process with it.
 *
 *   phaseshim-trial survey FILE                  describes the driver and the GPUs, as JSON
 *   phaseshim-trial eager|frozen|fixed HOME GPU  runs the model directly, or as a graph with the
 *                                                planted bug or without it */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "manifest/manifest.h"
#include "report/json.h"
#include "shim/cuda_api.h"

enum { ELEMENTS = 64, STEPS = 4, EXIT_USAGE = 2 };

struct model {
    CUfunction shift;
    CUfunction scale;
    CUdeviceptr input;
    CUdeviceptr hidden;
    CUdeviceptr output;
    CUstream stream;
};

static void *driver;

static void *entry(const char *name)
{
    void *address = dlsym(driver, name);

    if (!address) {
        fprintf(stderr, "the driver has no %s\n", name);
        exit(EXIT_FAILURE);
    }
    return address;
}

#define TRY(name, ...) ((__typeof__(name) *)entry(#name))(__VA_ARGS__)
#define CALL(name, ...) require(TRY(name, __VA_ARGS__), #name)

static const char *error_name(CUresult result)
{
    const char *name = NULL;

    TRY(cuGetErrorName, result, &name);
    return name ? name : "an unknown error";
}

static void require(CUresult result, const char *call)
{
    if (result == CUDA_SUCCESS)
        return;
    fprintf(stderr, "%s gave %s (%d)\n", call, error_name(result), result);
    exit(EXIT_FAILURE);
}

static int architecture_of(CUdevice device)
{
    int major = 0;
    int minor = 0;

    CALL(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    CALL(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
    return major * 10 + minor;
}

static void describe_driver(cJSON *survey)
{
    CUresult result = TRY(cuInit, 0);
    int version = 0;
    int count = 0;

    TRY(cuDriverGetVersion, &version);
    json_put(survey, "driver", json_count((uint64_t)version));
    if (result != CUDA_SUCCESS) {
        json_put(survey, "start_code", json_count(result));
        json_put(survey, "start_error", json_text(error_name(result)));
        return;
    }
    cJSON *devices = json_put(survey, "devices", cJSON_CreateArray());

    CALL(cuDeviceGetCount, &count);
    for (int ordinal = 0; ordinal < count; ordinal++) {
        cJSON *described = json_put(devices, NULL, cJSON_CreateObject());
        char name[256] = "";
        CUdevice device;

        CALL(cuDeviceGet, &device, ordinal);
        CALL(cuDeviceGetName, name, sizeof name - 1, device);
        json_put(described, "name", json_text(name));
        json_put(described, "sm", json_count((uint64_t)architecture_of(device)));
    }
}

static int write_survey(const char *path)
{
    cJSON *survey = cJSON_CreateObject();

    if (driver)
        describe_driver(survey);
    else
        json_put(survey, "load_error", json_text(dlerror()));
    char *text = json_print(survey);
    FILE *file = text ? fopen(path, "we") : NULL;
    bool written = file && fputs(text, file) >= 0;

    free(text);
    if (file && fclose(file) == 0 && written)
        return EXIT_SUCCESS;
    perror(path);
    return EXIT_FAILURE;
}

static CUmodule load_kernels(const char *home, CUdevice device)
{
    struct image_target target = {.sm = architecture_of(device)};
    char problem[MANIFEST_PROBLEM_SIZE];
    struct manifest manifest;
    CUmodule module;

    CALL(cuDriverGetVersion, &target.driver);
    char *image = manifest_read(home, &manifest, problem)
                      ? manifest_read_image(&manifest, "trial", target, problem)
                      : NULL;

    manifest_free(&manifest);
    if (!image) {
        fprintf(stderr, "%s\n", problem);
        exit(EXIT_FAILURE);
    }
    CUresult result = TRY(cuModuleLoadData, &module, image);

    free(image);
    require(result, "cuModuleLoadData");
    return module;
}

static struct model build_model(const char *home, int ordinal)
{
    struct model model;
    CUcontext context;
    CUdevice device;

    CALL(cuInit, 0);
    CALL(cuDeviceGet, &device, ordinal);
    CALL(cuDevicePrimaryCtxRetain, &context, device);
    CALL(cuCtxSetCurrent, context);
    CUmodule module = load_kernels(home, device);

    CALL(cuModuleGetFunction, &model.shift, module, "trial_shift");
    CALL(cuModuleGetFunction, &model.scale, module, "trial_scale");
    CALL(cuMemAlloc_v2, &model.input, ELEMENTS * sizeof(float));
    CALL(cuMemAlloc_v2, &model.hidden, ELEMENTS * sizeof(float));
    CALL(cuMemAlloc_v2, &model.output, ELEMENTS * sizeof(float));
    /* A blocking stream, so that it is in order with the plain copies. */
    CALL(cuStreamCreate, &model.stream, CU_STREAM_DEFAULT);
    return model;
}

static void forward(struct model *model, float factor)
{
    void *shift[] = {&model->hidden, &model->input};
    void *scale[] = {&model->output, &model->hidden, &factor};

    CALL(cuLaunchKernel, model->shift, 1, 1, 1, ELEMENTS, 1, 1, 0, model->stream, shift, NULL);
    CALL(cuLaunchKernel, model->scale, 1, 1, 1, ELEMENTS, 1, 1, 0, model->stream, scale, NULL);
}

static void capture(struct model *model, float factor, CUgraphExec *exec)
{
    CUgraph graph;

    if (*exec)
        CALL(cuGraphExecDestroy, *exec);
    CALL(cuStreamBeginCapture_v2, model->stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    forward(model, factor);
    CALL(cuStreamEndCapture, model->stream, &graph);
    CALL(cuGraphInstantiateWithFlags, exec, graph, 0);
    CALL(cuGraphDestroy, graph);
}

static void run_model(struct model model, const char *mode)
{
    CUgraphExec exec = NULL;
    float values[ELEMENTS];

    for (int step = 1; step <= STEPS; step++) {
        float factor = 1.0F + (float)step;

        for (int i = 0; i < ELEMENTS; i++)
            values[i] = (float)(step * ELEMENTS + i);
        CALL(cuMemcpyHtoD_v2, model.input, values, sizeof values);
        if (strcmp(mode, "eager") == 0) {
            forward(&model, factor);
        } else {
            /* The planted bug: a graph that is captured once keeps the first step's factor. */
            if (!exec || strcmp(mode, "fixed") == 0)
                capture(&model, factor, &exec);
            CALL(cuGraphLaunch, exec, model.stream);
        }
        CALL(cuMemcpyDtoH_v2, values, model.output, sizeof values);
    }
}

int main(int argc, char **argv)
{
    driver = dlopen("libcuda.so.1", RTLD_LAZY);
    if (argc == 3 && strcmp(argv[1], "survey") == 0)
        return write_survey(argv[2]);
    if (argc != 4 || !driver) {
        fputs("phaseshim-trial is for phasediff doctor to run\n", stderr);
        return EXIT_USAGE;
    }
    run_model(build_model(argv[2], (int)strtol(argv[3], NULL, 10)), argv[1]);
    return EXIT_SUCCESS;
}
