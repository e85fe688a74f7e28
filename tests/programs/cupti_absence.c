/* Prints whether CUPTI seems to be in the process, before and after it uses CUDA. */
#include <dlfcn.h>

#include "support.h"

__attribute__((weak)) int cuptiSubscribe(void);

static void look(void)
{
    void *found[] = {dlsym(RTLD_DEFAULT, "cuptiSubscribe"), dlsym(RTLD_NEXT, "cuptiSubscribe"),
                     dlsym(dlopen(NULL, RTLD_NOW), "cuptiActivityEnable"), (void *)cuptiSubscribe};

    for (size_t i = 0; i < sizeof found / sizeof *found; i++)
        puts(found[i] ? "present" : "absent");
}

int main(void)
{
    look();
    start_cuda();
    new_floats(COUNT, 1);
    look();
    return 0;
}
