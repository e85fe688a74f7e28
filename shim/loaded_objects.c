#include "shim/loaded_objects.h"

#include <pthread.h>

/* The loader admits one visitor at a time anyway. */
static pthread_mutex_t visiting = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static void begin_turn(void)
{
    pthread_mutex_lock(&visiting);
}

static void end_turn(void)
{
    pthread_mutex_unlock(&visiting);
}

/* A child's thread has a new id, so it is not the owner. */
static void forget_turn(void)
{
    visiting = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
}

__attribute__((constructor)) static void guard_fork(void)
{
    pthread_atfork(begin_turn, end_turn, forget_turn);
}

int loaded_objects_visit(int (*visit)(struct dl_phdr_info *object, size_t size, void *closure),
                         void *closure)
{
    begin_turn();
    int result = dl_iterate_phdr(visit, closure);

    end_turn();
    return result;
}
