/* Is not linked with the driver. Three times it opens the plugin that is its argument, which is,
 * has that take a step, and closes both. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    for (int round = 0; argc == 2 && round < 3; round++) {
        void *driver = dlopen("libcuda.so.1", RTLD_NOW);
        void *plugin = dlopen(argv[1], RTLD_NOW);
        void (*step)(float) = plugin ? dlsym(plugin, "step") : NULL;

        if (!driver || !step || !dlsym(driver, "cuLaunchKernel"))
            return 1;
        step((float)round);
        if (dlclose(plugin) != 0 || dlclose(driver) != 0 || dlerror() ||
            dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD))
            return 1;
    }
    return argc == 2 ? 0 : 2;
}
