/* Calls each driver entry among its arguments with nothing but zeros, before cuInit and after it,
 * and prints the results. It is for a driver that finds no GPU. */
#include <dlfcn.h>

#include "support.h"

/* More than any entry takes on the stack. The caller clears the stack, so the rest is harmless. */
struct stack_arguments {
    long words[24];
};

typedef CUresult any_entry(long, long, long, long, long, long, struct stack_arguments);

static void call_each(void *driver, char **names)
{
    for (; *names; names++) {
        any_entry *entry = (any_entry *)dlsym(driver, *names);

        REQUIRE(entry);
        printf("%s %d\n", *names, entry(0, 0, 0, 0, 0, 0, (struct stack_arguments){0}));
        fflush(stdout);
    }
}

int main(int argc, char **argv)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);

    REQUIRE(driver && argc > 1);
    call_each(driver, argv + 1);
    printf("cuInit %d\n", cuInit(0));
    call_each(driver, argv + 1);
    return 0;
}
