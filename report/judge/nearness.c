#include "report/judge/nearness.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "report/read/alloc.h"
#include "report/records.h"

enum { ANY_CHARACTER = -1, ANY_TEXT = -2 };

/* Reads the glob's next element. A set in brackets stands for any character. */
static int next_element(const char **glob)
{
    const char *at = (*glob)++;
    const char *close = *at == '[' && at[1] ? strchr(at + 2, ']') : NULL;

    if (close)
        *glob = close + 1;
    if (close || *at == '?')
        return ANY_CHARACTER;
    if (*at == '\\' && at[1])
        return tolower((unsigned char)*(*glob)++);
    return *at == '*' ? ANY_TEXT : tolower((unsigned char)*at);
}

uint32_t glob_distance(const char *glob, const char *name)
{
    size_t length = strlen(name);
    /* The cost of the glob so far, ending after each number of the name's characters. */
    uint64_t *costs = must_alloc(length + 1, sizeof *costs);
    uint64_t least = UINT32_MAX;

    while (*glob) {
        int element = next_element(&glob);
        uint64_t diagonal = costs[0];

        costs[0] += element != ANY_TEXT;
        for (size_t i = 1; i <= length; i++) {
            bool fits = element == ANY_CHARACTER || element == tolower((unsigned char)name[i - 1]);
            uint64_t cheaper = smaller(costs[i], costs[i - 1]);
            uint64_t cost = element == ANY_TEXT ? cheaper : smaller(cheaper + 1, diagonal + !fits);

            diagonal = costs[i];
            costs[i] = cost;
        }
    }
    for (size_t i = 0; i <= length; i++)
        least = smaller(least, costs[i]);
    free(costs);
    return (uint32_t)least;
}
