#include "report/picture/account.h"

#include <stdlib.h>

#include "report/read/alloc.h"
#include "report/read/names.h"

char *ruling_text(const struct ruling *ruling)
{
    struct text_builder text;

    render_text(ruling, text_begin(&text));
    return text_end(&text);
}

struct account account_of(const struct ruling *ruling, uint32_t process)
{
    struct account account = {.ruling = *ruling};

    account.ruling.verdicts += process;
    account.ruling.outcome = account.ruling.verdicts->outcome;
    account.ruling.count = 1;
    account.ruling.lead = 0;
    if (process != ruling->lead)
        account.ruling.note_count = 0;

    layout_divert(&account.items);
    free(ruling_text(&account.ruling));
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
