/* report/doctor/check_trial.c: the main job, on the model of trial/main.c. */
#include <stdlib.h>
#include <string.h>

#include "report/doctor/checkup.h"
#include "report/gate/judging.h"
#include "report/read/alloc.h"

#define BUGGY_KERNEL "trial_scale"
enum { BUGGY_REPLAY = 2 };

/* Why the shim left something out of the report, for the caller to free; or NULL. */
static char *find_gap(struct checkup *checkup, const struct examined_run *run)
{
    struct json_source report;
    const cJSON *records = checkup_records(checkup, run->name, &report);
    char *problem = records ? NULL : must_format("%s left no report", run->title);

    for (const cJSON *each = records ? records->child : NULL; each && !problem; each = each->next)
        if (strcmp(text_at(each, "t"), "gap") == 0)
            problem =
                must_format("%s was not recorded whole: %s", run->title, text_at(each, "reason"));
    json_source_free(&report);
    return problem;
}

static char *record_model(struct checkup *checkup, const char *mode, const char *title)
{
    char *trial = must_format("%s/phaseshim-trial", checkup->home);
    char *gpu = must_format("%d", checkup->gpu);
    char *const words[] = {trial, (char *)mode, checkup->home, gpu, NULL};
    struct examined_run run = {mode, title, .words = words};
    char *problem = checkup_record(checkup, &run);

    free(gpu);
    free(trial);
    return problem ? problem : find_gap(checkup, &run);
}

/* Sets what `phasediff --json` would print, which is what users' scripts rely on. */
static char *compare_with_eager(const struct checkup *checkup, const char *mode, cJSON **verdict)
{
    char *eager = checkup_file(checkup, "eager", ".json");
    char *replay = checkup_file(checkup, mode, ".json");
    struct judging judging;
    struct judging_options options = {0};
    char *problem = judging_open(&judging, eager, replay, &options);

    if (!problem) {
        struct text_builder builder;

        render_json(&judging.ruling, text_begin(&builder));
        *verdict = cJSON_Parse(text_end(&builder));
        free(builder.text);
    }
    judging_close(&judging);
    free(replay);
    free(eager);
    return problem;
}

static char *refuse_verdicts(const cJSON *on_bug, const cJSON *on_fix)
{
    const cJSON *finding =
        cJSON_GetArrayItem(cJSON_GetObjectItemCaseSensitive(on_bug, "findings"), 0);

    if (strcmp(text_at(on_bug, "verdict"), "diverged") != 0)
        return must_format("the planted bug was missed: the verdict is %s",
                           text_at(on_bug, "verdict"));
    if (strcmp(text_at(finding, "op"), BUGGY_KERNEL) != 0 ||
        number_at(finding, "replay") != BUGGY_REPLAY)
        return must_format("the planted bug was put in %s in replay %d, not in " BUGGY_KERNEL
                           " in replay %d",
                           text_at(finding, "op"), number_at(finding, "replay"), BUGGY_REPLAY);
    if (strcmp(text_at(on_fix, "verdict"), "match") != 0)
        return must_format("the graph without the bug does not match: the verdict is %s",
                           text_at(on_fix, "verdict"));
    return NULL;
}

static const char *fix_for(const char *problem)
{
    if (strstr(problem, "JIT"))
        return "The driver cannot compile PTX. Install its libnvidia-ptxjitcompiler.so.1, and "
               "unset CUDA_DISABLE_PTX_JIT.";
    if (strstr(problem, "OUT_OF_MEMORY") || strstr(problem, "UNAVAILABLE"))
        return "Free the GPU, or pick another with CUDA_VISIBLE_DEVICES.";
    return "Fix any problem above. If there is none, report this with the output of "
           "phasediff doctor --json.";
}

void check_trial(struct checkup *checkup)
{
    cJSON *on_bug = NULL;
    cJSON *on_fix = NULL;
    char *problem = record_model(checkup, "eager", "the eager run");

    if (!problem)
        problem = record_model(checkup, "frozen", "the graph with the bug");
    if (!problem)
        problem = record_model(checkup, "fixed", "the graph without the bug");
    if (!problem)
        problem = compare_with_eager(checkup, "frozen", &on_bug);
    if (!problem)
        problem = compare_with_eager(checkup, "fixed", &on_fix);
    if (!problem)
        problem = refuse_verdicts(on_bug, on_fix);
    if (problem)
        checkup_note(checkup, TOPIC_TRIAL, HEALTH_PROBLEM, problem, fix_for(problem));
    else
        checkup_note(checkup, TOPIC_TRIAL, HEALTH_OK,
                     must_format("on GPU %d, a planted bug is found in " BUGGY_KERNEL
                                 " in replay %d, and its fix matches",
                                 checkup->gpu, BUGGY_REPLAY),
                     NULL);
    cJSON_Delete(on_bug);
    cJSON_Delete(on_fix);
}
