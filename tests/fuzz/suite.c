/* An input is read as a suite, as a baseline's manifest and as one of its cases. Nothing is run. */
#include "report/gate/suite.h"

#include <sys/stat.h>

#include "fuzz.h"
#include "report/gate/baseline.h"

static void read_as_suite(const uint8_t *data, size_t size)
{
    struct suite suite;
    char *problem = suite_read(save_as("suite.json", data, size), &suite);

    REQUIRE(problem || (suite.case_count && suite.baseline));
    for (size_t i = 0; !problem && i < suite.case_count; i++)
        REQUIRE(is_case_name(suite.cases[i].name) && suite.cases[i].job.replay);
    free(problem);
    suite_free(&suite);
}

static void read_baseline(const char *folder)
{
    cJSON *cases;

    free(baseline_read(folder, &cases));
    cJSON_Delete(cases);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint8_t manifest[] =
        "{\"schema\": 1, \"files\": [{\"path\": \"cases/a.json\", \"sha256\": "
        "\"0000000000000000000000000000000000000000000000000000000000000000\"}]}";
    char folder[PATH_MAX];

    read_as_suite(data, size);
    snprintf(folder, sizeof folder, "%s/baseline", getenv("TMPDIR"));
    mkdir(folder, 0700);
    snprintf(folder, sizeof folder, "%s/baseline/cases", getenv("TMPDIR"));
    mkdir(folder, 0700);
    *strrchr(folder, '/') = '\0';
    save_as("baseline/cases/a.json", data, size);
    save_as("baseline/manifest.json", manifest, sizeof manifest - 1);
    read_baseline(folder);
    save_as("baseline/manifest.json", data, size);
    read_baseline(folder);
    return 0;
}
