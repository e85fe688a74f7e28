#include "report/gate/allow.h"

#include <stdlib.h>
#include <string.h>

#include "report/cause/label.h"
#include "report/gate/form.h"
#include "report/gate/members.h"
#include "report/picture/probe_effect.h"

static bool says(const cJSON *object, const char *key, const char *text)
{
    return strcmp(text_at(object, key), text) == 0;
}

/* A full name has stars too, but only among its arguments. */
static bool looks_like_glob(const char *name)
{
    return strcspn(name, "*?") < strcspn(name, "<(");
}

/* All sorts of bugs end up with these, so they say little about which one is meant. */
static bool is_vague(const cJSON *entry)
{
    return says(entry, "cause", "unknown") || says(entry, "op", "copy to host");
}

static void check_cause(struct json_source *source, const cJSON *entry)
{
    bool known = says(entry, "cause", "phase-violation") || says(entry, "cause", PROBE_EFFECT);

    for (int cause = 0; cause < CAUSE_COUNT; cause++)
        known |= says(entry, "cause", cause_names[cause]);
    if (!known && member(entry, "cause"))
        json_source_refuse(source, member(entry, "cause"),
                           "no finding has the cause \"%.80s\"; copy the entry that phasediff "
                           "check prints",
                           text_at(entry, "cause"));
}

void allow_check_entry(struct json_source *source, const cJSON *entry)
{
    static const char *const required[] = {"op", "cause", "reason"};

    if (!json_source_check_keys(source, entry, "an entry of \"allow\"",
                                "op cause reason replay rank range machine"))
        return;
    for (size_t i = 0; i < sizeof required / sizeof *required; i++)
        form_text(source, form_require(source, entry, required[i]));
    form_text(source, member(entry, "range"));
    form_text(source, member(entry, "machine"));
    form_count(source, member(entry, "replay"), 0, UINT32_MAX);
    form_count(source, member(entry, "rank"), 0, UINT32_MAX);
    if (looks_like_glob(text_at(entry, "op")) || looks_like_glob(text_at(entry, "cause")))
        json_source_refuse(source, entry,
                           "the entry is too broad: \"op\" and \"cause\" take no wildcards; copy "
                           "the entry that phasediff check prints");
    check_cause(source, entry);
    if (says(entry, "cause", "phase-violation") && !member(entry, "machine"))
        json_source_refuse(source, entry,
                           "the entry is too broad: a phase violation needs its \"machine\"");
    if (is_vague(entry) && !says(entry, "cause", PROBE_EFFECT) && !member(entry, "replay"))
        json_source_refuse(source, entry,
                           "the entry is too broad: other bugs can look the same, so it needs the "
                           "\"replay\" of the finding");
}

static bool fits(const cJSON *entry, const cJSON *finding)
{
    static const char *const exact[] = {"cause", "replay", "rank", "range", "machine"};
    const char *op = text_at(entry, "op");

    for (size_t i = 0; i < sizeof exact / sizeof *exact; i++)
        if (member(entry, exact[i]) &&
            !cJSON_Compare(member(entry, exact[i]), member(finding, exact[i]), true))
            return false;
    return says(finding, "short_op", op) || says(finding, "op", op);
}

/* One order of kernels is violated again in every step. Any other finding is a bug of its own. */
static bool repeats(const cJSON *finding)
{
    return says(finding, "cause", "phase-violation");
}

static bool is_spent(const cJSON *entry, const cJSON *finding, const cJSON *findings,
                     const cJSON *const *owners)
{
    for (const cJSON *earlier = findings->child; earlier != finding; earlier = earlier->next)
        if (*owners++ == entry && !repeats(finding) &&
            number_at(earlier, "rank") == number_at(finding, "rank"))
            return true;
    return false;
}

static void suggest_entry(cJSON *list, const cJSON *finding)
{
    cJSON *entry = cJSON_CreateObject();

    json_put(entry, "op", json_text(text_at(finding, "short_op")));
    json_put(entry, "cause", json_text(text_at(finding, "cause")));
    if (*text_at(finding, "machine"))
        json_put(entry, "machine", json_text(text_at(finding, "machine")));
    if (*text_at(finding, "range"))
        json_put(entry, "range", json_text(text_at(finding, "range")));
    if (!says(finding, "cause", PROBE_EFFECT) && (!repeats(finding) || is_vague(entry)))
        json_put(entry, "replay", cJSON_CreateNumber(number_at(finding, "replay")));
    if (number_at(finding, "rank") > 0)
        json_put(entry, "rank", cJSON_CreateNumber(number_at(finding, "rank")));
    json_put(entry, "reason", json_text(""));
    foreach (other, list)
        if (repeats(finding) && cJSON_Compare(other, entry, true)) {
            cJSON_Delete(entry);
            return;
        }
    json_put(list, NULL, entry);
}

void allow_sort_findings(const cJSON *entries, const cJSON *findings, cJSON *result)
{
    cJSON *fresh = set_member(result, "new", cJSON_CreateArray());
    cJSON *known = set_member(result, "known", cJSON_CreateArray());
    cJSON *stale = set_member(result, "stale", cJSON_CreateArray());
    const cJSON **owners = must_alloc((size_t)cJSON_GetArraySize(findings) + 1, sizeof(void *));
    size_t count = 0;

    foreach (finding, findings) {
        foreach (entry, entries)
            if (!owners[count] && fits(entry, finding) &&
                !is_spent(entry, finding, findings, owners))
                owners[count] = entry;
        if (!owners[count++])
            suggest_entry(fresh, finding);
    }
    foreach (entry, entries) {
        size_t owned = 0;

        for (size_t i = 0; i < count; i++)
            owned += owners[i] == entry;
        cJSON *copy = json_put(owned ? known : stale, NULL, copy_of(entry));

        if (owned)
            json_put(copy, "findings", cJSON_CreateNumber((double)owned));
    }
    free(owners);
}
