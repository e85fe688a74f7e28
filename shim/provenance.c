#include "shim/provenance.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "report/secrets.h"
#include "report/writer.h"
#include "shim/driver.h"
#include "shim/loaded_objects.h"
#include "shim/report_files.h"
#include "shim/settings.h"

#define LIBRARIES_OF_INTEREST                                                                      \
    "libcuda.so*|libcudart.so*|libcublas*|libcudnn.so*|libcupti.so*|libnccl.so*|libtorch_python."  \
    "so*"

enum { VERSION_SIZE = 64 };

static cJSON *command_line(void)
{
    cJSON *words = cJSON_CreateArray();
    FILE *file = fopen("/proc/self/cmdline", "re");
    struct secret_scan scan = {0};
    char *word = NULL;
    size_t capacity = 0;

    while (file && getdelim(&word, &capacity, '\0', file) > 0)
        json_put(words, NULL, json_without_secret(&scan, word));
    free(word);
    if (file)
        fclose(file);
    return words;
}

static cJSON *current_settings(void)
{
    cJSON *object = cJSON_CreateObject();

    json_put(object, "level", json_text(level_names[settings.level]));
    json_put(object, "every", json_count(settings.every));
    json_put(object, "first_step", json_count(settings.first_step));
    if (settings.last_step != UINT64_MAX)
        json_put(object, "last_step", json_count(settings.last_step));
    if (settings.kernels)
        json_put(object, "kernels", json_text(settings.kernels));
    if (settings.ranges)
        json_put(object, "ranges", json_text(settings.ranges));
    if (settings.graphs)
        json_put(object, "graphs", json_text(settings.graphs));
    if (settings.watch)
        json_put(object, "watch", json_count(settings.watch));
    if (settings.waits_for_arming)
        json_put(object, "arm", json_text(settings.arming));
    if (settings.step_kernel)
        json_put(object, "step_kernel", json_text(settings.step_kernel));
    if (settings.skips_copies)
        json_put(object, "copies", json_text("off"));
    json_put(object, "adapter", json_text(settings.adapter ? "auto" : "off"));
    json_put(object, "signatures", json_text(settings.signatures ? "auto" : "off"));
    json_put(object, "ring", json_count(settings.ring_bytes));
    json_put(object, "recheck", json_count(settings.recheck));
    if (settings.waits_when_full)
        json_put(object, "when_full", json_text("wait"));
    json_put(object, "disk", json_count(settings.disk_bytes));
    json_put(object, "max_values", json_count(settings.values_bytes));
    json_put(object, "max_digest", json_count(settings.digest_bytes));
    return object;
}

cJSON *provenance_run(const char *family, int driver_version)
{
    cJSON *run = cJSON_CreateObject();
    struct utsname system = {0};
    time_t now = time(NULL);
    char started[32] = "";
    struct tm utc;

    uname(&system);
    if (gmtime_r(&now, &utc))
        strftime(started, sizeof started, "%Y-%m-%dT%H:%M:%SZ", &utc);
    /* First, since another process of the family looks for it in the file's first bytes. */
    json_put(run, "family", json_text(family));
    json_put(run, "phaseshim", json_text(PHASESHIM_VERSION));
    json_put(run, "started", json_text(started));
    json_put(run, "host", json_text(system.nodename));
    json_put(run, "os", json_text(system.release));
    json_put(run, "pid", json_count((uint64_t)getpid()));
    json_put(run, "rank", json_count(process_rank()));
    json_put(run, "command", command_line());
    json_put(run, "driver", json_count((uint64_t)driver_version));
    json_put(run, "settings", current_settings());
    return run;
}

/* As nvidia-smi writes it. */
static void put_uuid(cJSON *record, CUdevice device)
{
    char text[48] = "GPU";
    size_t length = strlen(text);
    CUuuid uuid;

    if (driver.cuDeviceGetUuid_v2(&uuid, device) != CUDA_SUCCESS)
        return;
    for (size_t i = 0; i < sizeof uuid.bytes; i++) {
        bool opens_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;

        length += (size_t)snprintf(text + length, sizeof text - length, "%s%02x",
                                   opens_group ? "-" : "", (unsigned char)uuid.bytes[i]);
    }
    json_put(record, "uuid", json_text(text));
}

cJSON *provenance_device(CUdevice device)
{
    cJSON *record = report_record("device");
    char name[256] = "";
    int major = 0;
    int minor = 0;

    driver.cuDeviceGetName(name, sizeof name - 1, device);
    driver.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    driver.cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
    json_put(record, "ordinal", json_count((uint64_t)device));
    put_uuid(record, device);
    json_put(record, "name", json_text(name));
    json_put(record, "sm", json_count((uint64_t)major * 10 + (uint64_t)minor));
    return record;
}

/* PyTorch's libraries carry no version, and conda keeps them outside its package. The package
 * is where its extension module is. */
static int read_torch_version(struct dl_phdr_info *library, size_t size, void *version)
{
    const char *module = strstr(library->dlpi_name, "/torch/_C.");
    char path[PATH_MAX + 32];
    char line[256];
    bool found = false;

    (void)size;
    if (!module)
        return false;
    snprintf(path, sizeof path, "%.*s/torch/version.py", (int)(module - library->dlpi_name),
             library->dlpi_name);
    FILE *file = fopen(path, "re");
    while (file && !found && fgets(line, sizeof line, file)) {
        const char *quote = strpbrk(line, "'\"");

        found = quote && strncmp(line, "__version__", strlen("__version__")) == 0;
        if (found)
            snprintf(version, VERSION_SIZE, "%.*s", (int)strcspn(quote + 1, "'\""), quote + 1);
    }
    if (file)
        fclose(file);
    return found;
}

static int list_library(struct dl_phdr_info *library, size_t size, void *list)
{
    const char *slash = strrchr(library->dlpi_name, '/');
    char path[PATH_MAX];
    char version[VERSION_SIZE];

    (void)size;
    if (!slash || !globs_match(LIBRARIES_OF_INTEREST, slash + 1) ||
        !realpath(library->dlpi_name, path))
        return 0;

    cJSON *entry = json_put(list, NULL, cJSON_CreateObject());
    const char *suffix = strstr(strrchr(path, '/'), ".so.");

    json_put(entry, "path", json_text(path));
    if (suffix)
        json_put(entry, "version", json_text(suffix + strlen(".so.")));
    else if (strstr(slash, "torch") && loaded_objects_visit(read_torch_version, version))
        json_put(entry, "version", json_text(version));
    return 0;
}

cJSON *provenance_libraries(void)
{
    cJSON *record = report_record("libraries");

    loaded_objects_visit(list_library, json_put(record, "loaded", cJSON_CreateArray()));
    return record;
}
