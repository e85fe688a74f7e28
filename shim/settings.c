#include "shim/settings.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "report/records.h"

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

const char *const level_names[] = {"off", "trace", "digest", "values"};

struct settings settings;

struct complaint {
    char *text;
    size_t size;
    bool made;
};

/* An empty variable counts as unset. The program may change its environment, hence the copy. */
static const char *variable(const char *name)
{
    const char *value = getenv(name);
    const char *copy = value && *value ? strdup(value) : NULL;

    return copy || !value || !*value ? copy : value;
}

static void complain(struct complaint *complaint, const char *name, const char *expected)
{
    if (!complaint->made)
        snprintf(complaint->text, complaint->size, "%s=%.200s is not valid; use %s", name,
                 getenv(name), expected);
    complaint->made = true;
}

/* Reads digits alone, where strtoull would also take a sign or spaces. */
static bool take_number(const char **text, uint64_t *number)
{
    char *end;

    if (!isdigit((unsigned char)**text))
        return false;
    errno = 0;
    *number = strtoull(*text, &end, 10);
    *text = end;
    return errno == 0;
}

static int read_choice(struct complaint *complaint, const char *name, const char *const *choices,
                       int count, int fallback, const char *expected)
{
    const char *text = getenv(name);
    int choice = text && *text ? name_index(choices, count, text) : fallback;

    if (choice < 0)
        complain(complaint, name, expected);
    return choice < 0 ? fallback : choice;
}

static bool parse_size(const char *text, uint64_t *size)
{
    static const char units[] = "KMGT";

    if (!take_number(&text, size))
        return false;
    const char *unit = *text ? strchr(units, toupper((unsigned char)*text)) : NULL;
    if (unit) {
        text += 1 + (text[1] == 'i');
        if (__builtin_mul_overflow(*size, KIB << 10 * (unit - units), size))
            return false;
    }
    return !*text || strcasecmp(text, "B") == 0;
}

static uint64_t read_size(struct complaint *complaint, const char *name, uint64_t fallback,
                          uint64_t least, uint64_t most, const char *expected)
{
    const char *text = getenv(name);
    uint64_t size = fallback;

    if (!text || !*text || (parse_size(text, &size) && size >= least && size <= most))
        return size;
    complain(complaint, name, expected);
    return fallback;
}

static uint64_t read_number(struct complaint *complaint, const char *name, uint64_t fallback,
                            const char *expected)
{
    const char *text = getenv(name);
    uint64_t number = fallback;

    if (!text || !*text || (take_number(&text, &number) && !*text && number > 0))
        return number;
    complain(complaint, name, expected);
    return fallback;
}

static bool take_span(const char **text, uint64_t *first, uint64_t *last)
{
    if (!take_number(text, first) || *first == 0)
        return false;
    *last = **text == '-' ? UINT64_MAX : *first;
    if (**text == '-' && isdigit((unsigned char)*++*text) && !take_number(text, last))
        return false;
    return *first <= *last;
}

bool spans_hold(const char *spans, uint64_t number)
{
    for (uint64_t first, last; take_span(&spans, &first, &last); spans += *spans == ',')
        if (first <= number && number <= last)
            return true;
    return false;
}

static void read_graphs(struct complaint *complaint, struct settings *out)
{
    const char *text = out->graphs = variable("PHASESHIM_GRAPHS");

    for (uint64_t first, last; text; text = *text ? text + 1 : NULL)
        if (!take_span(&text, &first, &last) || (*text && *text != ',')) {
            complain(complaint, "PHASESHIM_GRAPHS", "graphs counted from 1, such as 2 or 2,5-7");
            return;
        }
}

static void read_arming(struct complaint *complaint, struct settings *out)
{
    static const char *const ways[] = {"start", "api", "SIGUSR1", "SIGUSR2"};
    int way = read_choice(complaint, "PHASESHIM_ARM", ways, 4, 0, "start, api, SIGUSR1 or SIGUSR2");

    out->arming = ways[way];
    out->waits_for_arming = way != 0;
}

static void read_window(struct complaint *complaint, struct settings *out)
{
    const char *text = getenv("PHASESHIM_STEPS");
    uint64_t first = 1;
    uint64_t last = UINT64_MAX;
    bool valid = !text || !*text || (take_span(&text, &first, &last) && !*text);

    if (!valid)
        complain(complaint, "PHASESHIM_STEPS", "steps counted from 1, such as 7, 7-9 or 7-");
    out->first_step = valid ? first : 1;
    out->last_step = valid ? last : UINT64_MAX;
}

bool settings_read(struct settings *out, char *problem, size_t problem_size)
{
    static const char *const switches[] = {"off", "auto"};
    static const char *const cupti_modes[] = {"off", "auto", "timing"};
    static const char *const when_full[] = {"drop", "wait"};
    struct complaint complaint = {problem, problem_size, false};
    const char *output = variable("PHASESHIM_OUTPUT");

    out->output = output ? output : "phaseshim-%p.json";
    out->kernels = variable("PHASESHIM_KERNELS");
    out->ranges = variable("PHASESHIM_RANGES");
    out->step_kernel = variable("PHASESHIM_STEP_KERNEL");
    out->rules = variable("PHASESHIM_RULES");
    out->level = read_choice(&complaint, "PHASESHIM_LEVEL", level_names, LEVEL_COUNT, LEVEL_VALUES,
                             "values, digest, trace or off");
    out->adapter = read_choice(&complaint, "PHASESHIM_ADAPTER", switches, 2, 1, "auto or off");
    out->signatures =
        read_choice(&complaint, "PHASESHIM_SIGNATURES", switches, 2, 1, "auto or off");
    out->cupti =
        read_choice(&complaint, "PHASESHIM_CUPTI", cupti_modes, 3, 1, "auto, timing or off");
    out->skips_copies = !read_choice(&complaint, "PHASESHIM_COPIES", switches, 2, 1, "auto or off");
    out->sources = read_choice(&complaint, "PHASESHIM_SOURCES", switches, 2, 1, "auto or off");
    out->every = read_number(&complaint, "PHASESHIM_EVERY", 1, "a whole number from 1");
    out->watch =
        read_number(&complaint, "PHASESHIM_WATCH", 0, "a tensor's number, as phasediff prints it");
    out->recheck = read_number(&complaint, "PHASESHIM_RECHECK", 32, "a whole number from 1");
    /* Whoever selects or watches something wants to see all of it. */
    if (out->kernels || out->ranges || out->watch)
        out->recheck = 1;
    out->waits_when_full =
        read_choice(&complaint, "PHASESHIM_WHEN_FULL", when_full, 2, 0, "drop or wait");
    read_arming(&complaint, out);
    read_graphs(&complaint, out);
    read_window(&complaint, out);
    out->ring_bytes = read_size(&complaint, "PHASESHIM_RING", 128 * MIB, 64 * KIB, 2 * GIB,
                                "a size from 64K to 2G");
    out->disk_bytes = read_size(&complaint, "PHASESHIM_DISK", 4 * GIB, 64 * KIB, UINT64_MAX,
                                "a size from 64K, such as 4G");
    out->digest_bytes =
        read_size(&complaint, "PHASESHIM_MAX_DIGEST", 8 * MIB, KIB, GIB, "a size from 1K to 1G");
    /* Whoever selects kernels or ranges wants to see their values. */
    out->values_bytes = read_size(&complaint, "PHASESHIM_MAX_VALUES",
                                  out->kernels || out->ranges ? out->digest_bytes : 256 * KIB, 0,
                                  GIB, "a size up to 1G, such as 256K");
    return !complaint.made;
}

bool globs_match(const char *globs, const char *name)
{
    for (const char *start = globs;;) {
        const char *end = strchrnul(start, '|');
        char *glob = strndup(start, (size_t)(end - start));
        bool matches = glob && fnmatch(glob, name, 0) == 0;

        free(glob);
        if (matches || !*end)
            return matches;
        start = end + 1;
    }
}
