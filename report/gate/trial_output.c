#include "report/gate/trial_output.h"

#include <stdlib.h>

#include "report/gate/members.h"
#include "report/picture/account.h"
#include "report/picture/probe_effect.h"

static bool has_alike(const cJSON *findings, const cJSON *finding)
{
    static const char *const keys[] = {"cause", "op", "machine"};

    foreach (other, findings) {
        bool alike = number_at(other, "rank") == number_at(finding, "rank");

        for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
            alike &= strcmp(text_at(other, keys[i]), text_at(finding, keys[i])) == 0;
        if (alike)
            return true;
    }
    return false;
}

/* A list, for the caller to delete. Later differences follow from the first. */
static cJSON *unprobed_findings(const struct trial *trial, const cJSON *probed)
{
    cJSON *found = cJSON_CreateArray();
    const struct ruling *ruling = &trial->unprobed.ruling;
    cJSON *unprobed = is_finding(ruling->outcome) ? ruling_json(ruling) : NULL;
    const cJSON *findings = member(unprobed, "findings");

    foreach (finding, findings) {
        cJSON *added = NULL;

        if (ruling->outcome == OUTCOME_DIVERGED && finding == findings->child)
            added = probe_effect_json(finding);
        else if (!member(finding, "differing") && !has_alike(member(probed, "findings"), finding))
            added = copy_of(finding);
        if (added)
            set_member(json_put(found, NULL, added), "run", json_text("trace"));
    }
    cJSON_Delete(unprobed);
    return found;
}

cJSON *trial_json(const struct trial *trial)
{
    cJSON *verdict = ruling_json(&trial->probed.ruling);
    cJSON *found = unprobed_findings(trial, verdict);

    cJSON_ReplaceItemInObjectCaseSensitive(verdict, "verdict",
                                           json_text(outcome_names[trial_outcome(trial)]));
    foreach (finding, found)
        json_put(cJSON_GetObjectItemCaseSensitive(verdict, "findings"), NULL, copy_of(finding));
    cJSON_Delete(found);
    return verdict;
}

char *trial_text(const struct trial *trial)
{
    const struct ruling *probed = &trial->probed.ruling;
    cJSON *verdict = ruling_json(probed);
    cJSON *found = unprobed_findings(trial, verdict);
    struct text_builder builder;
    FILE *out = text_begin(&builder);

    if (!found->child || is_finding(probed->outcome))
        render_text(probed, out);
    if (strcmp(text_at(found->child, "cause"), PROBE_EFFECT) == 0) {
        probe_effect_print(out, found->child);
    } else if (found->child) {
        render_text(&trial->unprobed.ruling, out);
        print_item(out, "note", must_format("only the replay run without probes showed this"));
    }
    cJSON_Delete(found);
    cJSON_Delete(verdict);
    return text_end(&builder);
}
