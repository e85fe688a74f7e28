/* report/doctor/check_pytorch.c: whether the adapter fits the installed PyTorch. Its version would
 * not tell, so two tensors are made, and the recording must know their dtypes and shapes. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "report/doctor/checkup.h"
#include "report/gate/files.h"
#include "report/read/alloc.h"

#define NAME_A_PYTHON "Name the Python that runs your program, with --python."

enum { NO_PYTORCH = 41, NO_CUDA = 42 };

/* Its arguments: the file for PyTorch's description, and the GPU. */
static const char script[] =
    "import importlib.util, sys\n"
    "sys.path = [folder for folder in sys.path if folder]\n"
    "if not importlib.util.find_spec('torch'):\n"
    "    sys.exit(41)\n"
    "import torch\n"
    "with open(sys.argv[1], 'w') as answer:\n"
    "    answer.write(f'{torch.__version__} in {sys.executable}')\n"
    "if not torch.cuda.is_available():\n"
    "    sys.exit(42)\n"
    "gpu = 'cuda:' + sys.argv[2]\n"
    "torch.empty((3, 5), dtype=torch.float16, device=gpu).fill_(1)\n"
    "torch.empty_strided((2, 7), (7, 1), dtype=torch.int32, device=gpu).fill_(1)\n"
    "torch.cuda.synchronize(gpu)\n";

static bool is_on_path(const char *name)
{
    const char *path = getenv("PATH");
    bool found = false;

    for (size_t length; path && *path && !found; path += length + (path[length] == ':')) {
        length = strcspn(path, ":");
        char *file = must_format("%.*s/%s", (int)length, path, name);

        found = access(file, X_OK) == 0;
        free(file);
    }
    return found;
}

static bool has_tensor(const cJSON *records, const char *dtype, const char *shape)
{
    cJSON *wanted = cJSON_Parse(shape);
    const cJSON *record;
    const cJSON *region;
    bool found = false;

    cJSON_ArrayForEach(record, records)
    {
        const cJSON *regions = cJSON_GetObjectItemCaseSensitive(record, "regions");

        cJSON_ArrayForEach(region, regions)
        {
            found |= strcmp(text_at(region, "dtype_from"), "adapter") == 0 &&
                     strcmp(text_at(region, "dtype"), dtype) == 0 &&
                     cJSON_Compare(cJSON_GetObjectItemCaseSensitive(region, "shape"), wanted, true);
        }
    }
    cJSON_Delete(wanted);
    return found;
}

static void judge_adapter(struct checkup *checkup, const char *pytorch)
{
    struct json_source report;
    const cJSON *records = checkup_records(checkup, "pytorch", &report);

    if (has_tensor(records, "float16", "[3,5]") && has_tensor(records, "int32", "[2,7]"))
        checkup_note(checkup, TOPIC_PYTORCH, HEALTH_OK, must_format("the adapter fits %s", pytorch),
                     NULL);
    else
        checkup_note(checkup, TOPIC_PYTORCH, HEALTH_WARNING,
                     must_format("the adapter does not fit %s, so tensors' bounds, dtypes and "
                                 "shapes are not known",
                                 pytorch),
                     "Use PyTorch's own caching allocator, and a version that the adapter knows, "
                     "such as 2.10. Until then, give phasediff the types with --dtype.");
    json_source_free(&report);
}

static void examine(struct checkup *checkup, const char *python)
{
    char *answer = checkup_file(checkup, "pytorch", ".answer");
    char *gpu = must_format("%d", checkup->gpu);
    char *const words[] = {(char *)python, "-c", (char *)script, answer, gpu, NULL};
    struct examined_run run = {"pytorch", "a small PyTorch program", .words = words};
    char *problem = checkup_record(checkup, &run);
    size_t size;
    char *pytorch = read_whole_file(answer, &size);

    if (run.exit_status == NO_PYTORCH)
        checkup_note(checkup, TOPIC_PYTORCH, checkup->python ? HEALTH_PROBLEM : HEALTH_SKIPPED,
                     must_format("%s has no PyTorch", python), NAME_A_PYTHON);
    else if (run.exit_status == NO_CUDA && pytorch)
        checkup_note(checkup, TOPIC_PYTORCH, HEALTH_WARNING,
                     must_format("%s cannot use the GPU", pytorch),
                     "Install a CUDA build of PyTorch that this driver can run.");
    else if (problem || !pytorch)
        checkup_note(checkup, TOPIC_PYTORCH, HEALTH_PROBLEM,
                     problem ? must_format("%s", problem) : must_format("%s is no Python", python),
                     pytorch ? "If PyTorch works without the shim, report this."
                             : NAME_A_PYTHON " See that it can import torch.");
    else
        judge_adapter(checkup, pytorch);
    free(pytorch);
    free(problem);
    free(gpu);
    free(answer);
}

void check_pytorch(struct checkup *checkup)
{
    if (checkup->python)
        examine(checkup, checkup->python);
    else if (is_on_path("python") || is_on_path("python3"))
        examine(checkup, is_on_path("python") ? "python" : "python3");
    else
        checkup_note(checkup, TOPIC_PYTORCH, HEALTH_SKIPPED,
                     must_format("there is no python on the PATH"), NAME_A_PYTHON);
}
