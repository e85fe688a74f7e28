#include "phase/monitor.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "shim/message.h"

enum { REMOVAL_PATIENCE_MS = 2000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct machine *machines;
static bool has_sink;

void monitor_expect_sink(void)
{
    has_sink = true;
}

void monitor_add(struct machine *machine)
{
    pthread_mutex_lock(&lock);
    machine->next = machines;
    machines = machine;
    pthread_mutex_unlock(&lock);
}

struct phase_text phase_text(const struct machine *machine, int32_t phase)
{
    const char *name = machine->phase_name(machine, phase);
    struct phase_text out;

    if (!name)
        snprintf(out.text, sizeof out.text, "%d", phase);
    else if (machine->is_checker)
        snprintf(out.text, sizeof out.text, "%.80s(%d)", name, phase);
    else
        snprintf(out.text, sizeof out.text, "%.80s", name);
    return out;
}

struct line_part {
    char text[240];
};

static struct line_part expected_text(const struct machine *machine, struct phase_move move)
{
    struct line_part out = {""};

    for (int bit = 0; bit < 64; bit++) {
        size_t used = strlen(out.text);

        if (move.expected >> bit & 1)
            snprintf(out.text + used, 160 - used, "%s%s", used ? "|" : "",
                     phase_text(machine, move.lowest + bit).text);
    }
    return out;
}

static struct line_part site_text(const struct machine *machine, uint32_t site)
{
    const char *name = site == NO_SITE ? NULL : machine->site_name(machine, site);
    struct line_part out = {"nobody"};

    if (name && machine->is_checker)
        snprintf(out.text, sizeof out.text, "\"%.180s\" tag=%u", name, site);
    else if (name)
        snprintf(out.text, sizeof out.text, "\"%.180s\"", name);
    return out;
}

static void print_violation(const struct machine *machine, const struct phase_violation *violation)
{
    char replay[32] = "";

    if (violation->moment.in_graph && violation->moment.replay)
        snprintf(replay, sizeof replay, " in replay %u", violation->moment.replay);
    shim_say("FAIL: phase %s \"%.80s\"%s: %s=%s expected=%s next=%s actual=%s, set by %s",
             machine->is_checker ? "checker" : "machine", machine->name, replay,
             machine->is_checker ? "caller" : "at", site_text(machine, violation->site).text,
             expected_text(machine, violation->move).text,
             phase_text(machine, violation->move.next).text,
             phase_text(machine, violation->actual).text,
             site_text(machine, violation->setter).text);
}

static bool is_ready(const struct machine *machine, uint32_t index)
{
    return index < KEPT_VIOLATIONS &&
           __atomic_load_n(&machine->log->kept[index].ready, __ATOMIC_ACQUIRE);
}

static uint64_t uncounted(const struct machine *machine)
{
    uint64_t count = __atomic_load_n(&machine->log->count, __ATOMIC_RELAXED);
    uint64_t known = KEPT_VIOLATIONS + machine->counted;

    return count > known ? count - known : 0;
}

static void record(struct machine *machine, const struct monitor_sink *sink)
{
    uint64_t more = uncounted(machine);
    bool has_news = more || machine->recorded < machine->printed;

    for (; machine->recorded < machine->printed; machine->recorded++)
        sink->violation(machine, &machine->log->kept[machine->recorded]);
    if (more)
        sink->count(machine, more);
    machine->counted += more;
    if (has_news)
        sink->flush();
}

static void poll_machine(struct machine *machine, const struct monitor_sink *sink)
{
    /* A rule's program did not ask for output, so it gets one line and the report the rest. */
    for (; is_ready(machine, machine->printed); machine->printed++)
        if (machine->is_checker || machine->printed == 0)
            print_violation(machine, &machine->log->kept[machine->printed]);
    if (sink)
        record(machine, sink);
    __atomic_store_n(&machine->log->acknowledged, has_sink ? machine->recorded : machine->printed,
                     __ATOMIC_RELEASE);
}

void monitor_poll(const struct monitor_sink *sink)
{
    pthread_mutex_lock(&lock);
    for (struct machine *machine = machines; machine; machine = machine->next)
        poll_machine(machine, sink);
    pthread_mutex_unlock(&lock);
}

void monitor_remove(struct machine *machine)
{
    pthread_mutex_lock(&lock);
    poll_machine(machine, NULL);
    for (int waited = 0; has_sink && waited < REMOVAL_PATIENCE_MS &&
                         (machine->recorded < machine->printed || uncounted(machine));
         waited++) {
        pthread_mutex_unlock(&lock);
        nanosleep(&(struct timespec){.tv_nsec = 1000L * 1000}, NULL);
        pthread_mutex_lock(&lock);
    }
    struct machine **link = &machines;

    while (*link != machine)
        link = &(*link)->next;
    *link = machine->next;
    pthread_mutex_unlock(&lock);
}
