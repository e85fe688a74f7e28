#include "report/judge/parallel.h"

#include <pthread.h>
#include <sched.h>

#include "report/records.h"

/* More would only wait for memory. */
enum { MOST_THREADS = 8 };

struct share {
    uint64_t begin;
    uint64_t end;
    void (*turn)(uint64_t index, const void *closure);
    const void *closure;
    pthread_t thread;
    bool started;
};

static void *take_turns(void *argument)
{
    const struct share *share = argument;

    for (uint64_t index = share->begin; index < share->end; index++)
        share->turn(index, share->closure);
    return NULL;
}

static uint64_t usable_cpus(void)
{
    cpu_set_t cpus;

    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? (uint64_t)CPU_COUNT(&cpus)
                                                         : MOST_THREADS;
}

void parallel_for(uint64_t count, uint64_t least_share,
                  void (*turn)(uint64_t index, const void *closure), const void *closure)
{
    uint64_t wanted = smaller(count / least_share, MOST_THREADS);
    uint64_t threads = wanted > 1 ? smaller(wanted, usable_cpus()) : 1;
    struct share shares[MOST_THREADS];

    for (uint64_t i = 0; i < threads; i++) {
        shares[i] = (struct share){.begin = count * i / threads,
                                   .end = count * (i + 1) / threads,
                                   .turn = turn,
                                   .closure = closure};
        shares[i].started =
            i > 0 && pthread_create(&shares[i].thread, NULL, take_turns, &shares[i]) == 0;
    }
    for (uint64_t i = 0; i < threads; i++)
        if (shares[i].started)
            pthread_join(shares[i].thread, NULL);
        else
            take_turns(&shares[i]);
}
