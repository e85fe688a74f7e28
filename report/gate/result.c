#include "report/gate/result.h"

#include "report/gate/allow.h"
#include "report/gate/drift.h"
#include "report/gate/members.h"

const char *const status_names[STATUS_COUNT] = {
    "passed", "known", "no-baseline", "inconclusive", "error", "regressed", "new-finding",
};

enum status status_of(const cJSON *result)
{
    for (int status = 0; status < STATUS_COUNT; status++)
        if (strcmp(text_at(result, "status"), status_names[status]) == 0)
            return status;
    return STATUS_ERROR;
}

int status_exit(enum status status)
{
    return status <= STATUS_KNOWN      ? EXIT_MATCH
           : status < STATUS_REGRESSED ? EXIT_TROUBLE
                                       : EXIT_DIVERGED;
}

static cJSON *empty_result(const char *name)
{
    static const char *const lists[] = {"problems",    "new",         "known", "stale",
                                        "regressions", "environment", "notes"};
    cJSON *result = cJSON_CreateObject();

    json_put(result, "name", json_text(name));
    json_put(result, "status", json_text(status_names[STATUS_ERROR]));
    json_put(result, "seconds", cJSON_CreateNumber(0));
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
        json_put(result, lists[i], cJSON_CreateArray());
    return result;
}

static cJSON *with_status(cJSON *result, enum status status)
{
    cJSON_ReplaceItemInObjectCaseSensitive(result, "status", json_text(status_names[status]));
    return result;
}

static bool has_any(const cJSON *result, const char *list)
{
    return first_child(member(result, list)) != NULL;
}

/* No entry can be held against what is not described. */
static void doubt_undescribed(const cJSON *verdict, cJSON *result)
{
    const cJSON *findings = member(verdict, "findings");
    double undescribed = number_at(verdict, "violations");

    foreach (finding, findings)
        undescribed -= member(finding, "machine") && strcmp(text_at(finding, "run"), "trace") != 0;
    if (undescribed > 0)
        add_sentence(result, "problems",
                     must_format("%.0f phase violations were only counted, so no entry can allow "
                                 "them; shorten the case",
                                 undescribed));
    else if (!first_child(findings) && !has_any(result, "problems") &&
             strcmp(text_at(verdict, "verdict"), outcome_names[OUTCOME_MATCH]) != 0)
        add_sentence(result, "problems",
                     must_format("the verdict is %s", text_at(verdict, "verdict")));
}

static void sort_findings(const struct suite_case *each, const cJSON *verdict, cJSON *result)
{
    allow_sort_findings(each->allow, member(verdict, "findings"), result);
    doubt_undescribed(verdict, result);
    /* A run that was not checked through says nothing about an entry. */
    if (has_any(result, "problems"))
        set_member(result, "stale", cJSON_CreateArray());
    if (has_any(result, "known") &&
        strcmp(text_at(verdict, "verdict"), outcome_names[OUTCOME_DIVERGED]) == 0)
        add_sentence(result, "notes",
                     must_format("what follows from a known divergence is wrong too, and can hide "
                                 "another bug"));
}

static enum status decide(const cJSON *result, const cJSON *seen, bool accepting)
{
    if (has_any(result, "new"))
        return STATUS_NEW_FINDING;
    if (has_any(result, "problems"))
        return member(seen, "failure") ? STATUS_ERROR : STATUS_INCONCLUSIVE;
    if (has_any(result, "regressions") && !accepting)
        return STATUS_REGRESSED;
    return has_any(result, "known") ? STATUS_KNOWN : STATUS_PASSED;
}

cJSON *result_of(const struct suite_case *each, const cJSON *seen, const cJSON *baseline,
                 bool accepting)
{
    cJSON *result = empty_result(each->name);
    const cJSON *verdict = member(seen, "verdict");
    const char *problem = text_at(seen, member(seen, "failure") ? "failure" : "doubt");

    if (*problem || !verdict)
        add_sentence(result, "problems", must_format("%s", problem));
    if (verdict)
        sort_findings(each, verdict, result);
    if (verdict && baseline)
        drift_describe(baseline, member(seen, "summary"), each->margins, result);
    enum status status = decide(result, seen, accepting);

    if (!baseline && !accepting) {
        add_sentence(result, "problems",
                     must_format("it has no baseline; accept a good run with --update-baseline"));
        status = status > STATUS_NO_BASELINE ? status : STATUS_NO_BASELINE;
    }
    json_put(result, "verdict", copy_of(verdict));
    json_put(result, "text", copy_of(member(seen, "text")));
    json_put(result, "output", copy_of(member(seen, "output")));
    return with_status(result, status);
}

cJSON *result_of_dropped(const char *name, bool accepting)
{
    static const char *const absent[] = {"verdict", "text", "output", "recordings"};
    cJSON *result = empty_result(name);

    add_regression(result, "coverage", must_format("the suite no longer has this case"));
    for (size_t i = 0; i < sizeof absent / sizeof *absent; i++)
        json_put(result, absent[i], cJSON_CreateNull());
    return with_status(result, accepting ? STATUS_PASSED : STATUS_REGRESSED);
}
