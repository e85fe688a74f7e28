#include "settings.h"

#include "device.h"
#include "exports.h"
#include "support.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>

enum { OLDEST_DRIVER = 12000, NEWEST_DRIVER = 13000, DEFAULT_DELAY_MS = 20 };

static struct settings current;

static uint64_t parse_number(const char *what, const char *text, uint64_t least, uint64_t most)
{
    char *end;

    errno = 0;
    uint64_t value = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || errno || value < least || value > most)
        stop("%s is '%s'; give a number from %" PRIu64 " to %" PRIu64, what, text, least, most);
    return value;
}

static uint64_t number_setting(const char *name, uint64_t fallback, uint64_t least, uint64_t most)
{
    const char *text = getenv(name);

    return text && *text ? parse_number(name, text, least, most) : fallback;
}

/* A copy, since the program may change its environment. */
static char *text_setting(const char *name)
{
    const char *text = getenv(name);

    if (!text || !*text)
        return NULL;
    return memcpy(allocate(strlen(text) + 1), text, strlen(text) + 1);
}

static void parse_failure(char *rest)
{
    current.failing_call = strsep(&rest, ":");
    current.failing_result = CUDA_ERROR_UNKNOWN;
    if (!exports_know(current.failing_call))
        stop("STANDIN_FAIL names '%s', which is no call of this driver", current.failing_call);
    if (rest)
        current.failing_nth =
            parse_number("nth in STANDIN_FAIL", strsep(&rest, ":"), 0, UINT64_MAX);
    if (rest)
        current.failing_result =
            (CUresult)parse_number("code in STANDIN_FAIL", rest, 1, CUDA_ERROR_UNKNOWN);
}

static void read_settings(void)
{
    char *failure = text_setting("STANDIN_FAIL");

    current.seed = number_setting("STANDIN_SEED", 0, 0, UINT64_MAX);
    current.atomics_seed = number_setting("STANDIN_ATOMICS", 0, 0, UINT64_MAX);
    current.delay_ms = number_setting("STANDIN_DELAY_MS", DEFAULT_DELAY_MS, 0, UINT32_MAX);
    current.driver_version =
        (int)number_setting("STANDIN_DRIVER_VERSION", NEWEST_DRIVER, OLDEST_DRIVER, NEWEST_DRIVER);
    current.devices = (int)number_setting("STANDIN_DEVICES", 1, 1, MAX_DEVICES);
    current.concurrent_managed_access = number_setting("STANDIN_CONCURRENT_MANAGED", 1, 0, 1);
    current.copies_are_batches = number_setting("STANDIN_BATCH_NODES", 0, 0, 1);
    current.counters_path = text_setting("STANDIN_COUNTERS");
    current.touches_path = text_setting("STANDIN_TOUCHES");
    if (failure)
        parse_failure(failure);
}

const struct settings *settings(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, read_settings);
    return &current;
}
