#include "report/picture/account.h"

#include <stdlib.h>

#include "report/gate/members.h"
#include "report/picture/probe_effect.h"
#include "report/read/names.h"

cJSON *ruling_json(const struct ruling *ruling)
{
    struct text_builder builder;
    bool printed = render_json(ruling, text_begin(&builder));
    char *text = text_end(&builder);
    cJSON *object = printed ? cJSON_Parse(text) : NULL;

    free(text);
    if (!object)
        out_of_memory();
    return object;
}

enum outcome story_outcome(struct story story)
{
    enum outcome outcome = story.ruling->outcome;

    return story.of_probes && outcome == OUTCOME_DIVERGED ? OUTCOME_HAZARD : outcome;
}

static cJSON *probe_effect_of(struct story story)
{
    if (story_outcome(story) == story.ruling->outcome)
        return NULL;
    cJSON *answer = ruling_json(story.ruling);
    cJSON *finding = probe_effect_json(first_child(member(answer, "findings")));

    cJSON_Delete(answer);
    return finding;
}

static char *text_of(const struct ruling *ruling, const cJSON *probe_effect)
{
    struct text_builder text;
    FILE *out = text_begin(&text);

    if (probe_effect)
        probe_effect_print(out, probe_effect);
    else
        render_text(ruling, out);
    return text_end(&text);
}

char *story_text(struct story story)
{
    cJSON *probe_effect = probe_effect_of(story);
    char *text = text_of(story.ruling, probe_effect);

    cJSON_Delete(probe_effect);
    return text;
}

char *account_text(const struct account *account)
{
    return text_of(&account->ruling, account->probe_effect);
}

cJSON *account_json(const struct account *account)
{
    cJSON *answer = ruling_json(&account->ruling);

    if (account->probe_effect) {
        set_member(answer, "verdict", json_text(outcome_names[account->outcome]));
        json_put(set_member(answer, "findings", cJSON_CreateArray()), NULL,
                 copy_of(account->probe_effect));
    }
    return answer;
}

struct account account_of(struct story story, uint32_t process)
{
    const struct ruling *ruling = story.ruling;
    struct account account = {.ruling = *ruling};

    account.ruling.verdicts += process;
    account.ruling.outcome = account.ruling.verdicts->outcome;
    account.ruling.count = 1;
    account.ruling.lead = 0;
    if (process != ruling->lead)
        account.ruling.note_count = 0;
    story.ruling = &account.ruling;
    account.outcome = story_outcome(story);
    account.probe_effect = probe_effect_of(story);

    layout_divert(&account.items);
    free(account_text(&account));
    layout_divert(NULL);
    account.headline =
        must_format("%s: %s", account.items.items[0].label, account.items.items[0].text);
    return account;
}

void account_free(struct account *account)
{
    for (uint32_t i = 0; i < account->items.count; i++) {
        free(account->items.items[i].label);
        free(account->items.items[i].text);
    }
    free(account->items.items);
    free(account->headline);
    cJSON_Delete(account->probe_effect);
}

cJSON *shown_json(const char *text)
{
    if (!text)
        return cJSON_CreateNull();
    char *shown = printable(text);
    cJSON *string = cJSON_CreateString(shown);

    free(shown);
    return string;
}
