#include "report/gate/interrupt.h"

#include <signal.h>
#include <stdio.h>

static volatile sig_atomic_t caught;
static volatile sig_atomic_t typed;

static void remember(int number, siginfo_t *origin, void *context)
{
    (void)context;
    caught = number;
    typed = origin->si_code == SI_KERNEL;
}

/* A signal that nohup or a shell's & ignores stays ignored. */
static void set_action(const struct sigaction *action)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction old;

    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(numbers[i], action, NULL);
}

void interrupts_defer(void)
{
    set_action(&(struct sigaction){.sa_sigaction = remember, .sa_flags = SA_SIGINFO | SA_RESTART});
}

int interruption(void)
{
    return caught;
}

bool interruption_was_typed(void)
{
    return typed;
}

void interrupts_resume(void)
{
    set_action(&(struct sigaction){.sa_handler = SIG_DFL});
    if (caught) {
        fflush(stdout);
        raise(caught);
    }
}
