#include "report/picture/results.h"

#include <inttypes.h>
#include <stdlib.h>

#include "report/picture/account.h"
#include "report/picture/junit.h"
#include "report/read/alloc.h"

static const char suite_name[] = "phasediff";

/* CI systems follow a case by its name, and a folder's reports are named after process ids. */
static char *case_name(const struct ruling *ruling, uint32_t process)
{
    const struct run *run = ruling->verdicts[process].runs.replay;
    uint32_t namesakes = 0;

    if (!ruling->of_folders)
        return must_format("%s", run->path);
    for (uint32_t i = 0; i < process; i++) {
        const struct run *other = ruling->verdicts[i].runs.replay;

        namesakes +=
            other->process.rank == run->process.rank && other->gpu.ordinal == run->gpu.ordinal;
    }
    char *place =
        must_format("rank %" PRIu32 " on device %" PRIu32, run->process.rank, run->gpu.ordinal);

    if (!namesakes)
        return place;
    char *name = must_format("%s, process %" PRIu32, place, namesakes + 1);

    free(place);
    return name;
}

static void add_process(struct junit *junit, struct story story, uint32_t process)
{
    static const enum junit_result results[OUTCOME_COUNT] = {
        [OUTCOME_MATCH] = JUNIT_PASSED,
        [OUTCOME_DIVERGED] = JUNIT_FAILURE,
        [OUTCOME_HAZARD] = JUNIT_FAILURE,
        [OUTCOME_INCONCLUSIVE] = JUNIT_ERROR,
    };
    struct account account = account_of(story, process);
    enum outcome outcome = account.outcome;
    char *name = case_name(story.ruling, process);
    char *text = account_text(&account);

    junit_add_case(junit, &(struct junit_case){
                              .name = name,
                              .result = results[outcome],
                              .type = outcome_names[outcome],
                              .message = account.headline,
                              .details = text,
                              .output = outcome == OUTCOME_MATCH ? text : NULL,
                          });
    free(text);
    free(name);
    account_free(&account);
}

void results_write(struct story story, FILE *out)
{
    struct junit junit = {0};

    junit_add_suite(&junit, suite_name);
    junit_add_property(&junit, "verdict", outcome_names[story_outcome(story)]);
    for (uint32_t n = 0; n < story.ruling->count; n++)
        add_process(&junit, story, nth_process(story.ruling, n));
    junit_write(&junit, out);
    junit_free(&junit);
}

void results_write_problem(const char *name, const char *problem, FILE *out)
{
    struct junit junit = {0};

    junit_add_suite(&junit, suite_name);
    junit_add_case(&junit,
                   &(struct junit_case){
                       .name = name, .result = JUNIT_ERROR, .type = "error", .message = problem});
    junit_write(&junit, out);
    junit_free(&junit);
}
