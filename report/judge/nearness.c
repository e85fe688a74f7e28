#include "report/judge/nearness.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "report/read/alloc.h"
#include "report/read/names.h"
#include "report/records.h"

/* These are on record, but are no operations, and no rule is tried on them. */
#define CHECKER_KERNELS "phaseshim_checker_"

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

    while (*glob && *glob != '|') {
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
    return (uint32_t)(*glob ? smaller(least, glob_distance(glob + 1, name)) : least);
}

/* Among equals, what a kernel does counts for more than its parameters. */
static uint64_t score_of(const char *glob, const char *name)
{
    char *brief = short_name(name);
    uint64_t score = (uint64_t)glob_distance(glob, name) << 42 |
                     (uint64_t)glob_distance(glob, brief) << 21 |
                     smaller(strlen(name), (1 << 21) - 1);

    free(brief);
    return score;
}

uint32_t nearest_names(const char *glob, char *const *names, uint32_t count,
                       const char *nearest[NEAREST_NAMES])
{
    uint64_t scores[NEAREST_NAMES] = {0};
    uint32_t found = 0;

    for (uint32_t n = 0; n < count; n++) {
        bool listed = strncmp(names[n], CHECKER_KERNELS, strlen(CHECKER_KERNELS)) == 0;

        for (uint32_t i = 0; i < found; i++)
            listed |= strcmp(nearest[i], names[n]) == 0;
        if (listed)
            continue;
        uint64_t score = score_of(glob, names[n]);
        uint32_t place = found;

        found += found < NEAREST_NAMES;
        for (; place > 0 && scores[place - 1] > score; place--)
            if (place < NEAREST_NAMES) {
                scores[place] = scores[place - 1];
                nearest[place] = nearest[place - 1];
            }
        if (place < NEAREST_NAMES) {
            scores[place] = score;
            nearest[place] = names[n];
        }
    }
    return found;
}

char *nearest_names_text(const char *glob, char *const *names, uint32_t count)
{
    const char *nearest[NEAREST_NAMES];
    uint32_t found = nearest_names(glob, names, count, nearest);
    struct text_builder builder;

    if (!found)
        return NULL;
    FILE *out = text_begin(&builder);

    fprintf(out, "the nearest %s", found == 1 ? "is" : "are");
    for (uint32_t i = 0; i < found; i++)
        fprintf(out, "%s '%s'", i ? "," : "", nearest[i]);
    return text_end(&builder);
}

char *refuse_unused_dtype(const struct dtype_rules *rules, const struct run *run)
{
    char *glob = dtype_rules_unused(rules);

    if (!glob)
        return NULL;
    char **names = must_alloc(run->kernel_count, sizeof *names);

    for (uint32_t k = 0; k < run->kernel_count; k++)
        names[k] = short_name(run->kernel_names[k]);
    char *nearest = nearest_names_text(glob, names, run->kernel_count);
    char *problem = must_format("--dtype: no kernel fits '%s'; %s", glob,
                                nearest ? nearest : "the run has none");

    for (uint32_t k = 0; k < run->kernel_count; k++)
        free(names[k]);
    free(names);
    free(nearest);
    free(glob);
    return problem;
}
