#include "report/picture/page.h"

#include <stdlib.h>

#include "report/picture/account.h"
#include "report/picture/page_data.h"
#include "report/picture/page_files.h"
#include "report/read/alloc.h"
#include "report/read/names.h"

/* For an element's content. Takes over `text`. */
static void put_text(FILE *out, char *text)
{
    for (const char *at = text; *at; at++)
        if (*at == '<' || *at == '&')
            fputs(*at == '<' ? "&lt;" : "&amp;", out);
        else
            fputc(*at, out);
    free(text);
}

static void put_title(FILE *out, const struct ruling *ruling)
{
    struct account account = account_of(ruling, ruling->lead);

    put_text(out, printable(account.headline));
    account_free(&account);
}

/* Only a `<` can end a script element or begin a comment in it, and JSON has one only in strings.
 */
static void put_data(FILE *out, const struct ruling *ruling)
{
    char *json = json_print(page_data(ruling));

    if (!json)
        out_of_memory();
    for (const char *at = json; *at; at++)
        if (*at == '<')
            fputs("\\u003c", out);
        else
            fputc(*at, out);
    free(json);
}

static bool takes_slot(const char **at, const char *slot)
{
    bool found = strncmp(*at, slot, strlen(slot)) == 0;

    if (found)
        *at += strlen(slot);
    return found;
}

void page_write(const struct ruling *ruling, FILE *out)
{
    for (const char *at = page_template; *at;) {
        if (takes_slot(&at, "@TITLE@"))
            put_title(out, ruling);
        else if (takes_slot(&at, "@STYLE@"))
            fputs(page_style, out);
        else if (takes_slot(&at, "@TEXT@"))
            put_text(out, ruling_text(ruling));
        else if (takes_slot(&at, "@DATA@"))
            put_data(out, ruling);
        else if (takes_slot(&at, "@SCRIPT@"))
            fputs(page_script, out);
        else
            fputc(*at++, out);
    }
}
