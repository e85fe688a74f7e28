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

static void put_title(FILE *out, struct story story)
{
    struct account account = account_of(story, story.ruling->lead);

    put_text(out, printable(account.headline));
    account_free(&account);
}

/* Only a `<` can end a script element or begin a comment in it, and JSON has one only in strings.
 */
static void put_data(FILE *out, struct story story)
{
    char *json = json_print(page_data(story));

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

void page_write(struct story story, FILE *out)
{
    for (const char *at = page_template; *at;) {
        if (takes_slot(&at, "@TITLE@"))
            put_title(out, story);
        else if (takes_slot(&at, "@STYLE@"))
            fputs(page_style, out);
        else if (takes_slot(&at, "@TEXT@"))
            put_text(out, story_text(story));
        else if (takes_slot(&at, "@DATA@"))
            put_data(out, story);
        else if (takes_slot(&at, "@SCRIPT@"))
            fputs(page_script, out);
        else
            fputc(*at++, out);
    }
}
