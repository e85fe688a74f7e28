/* api/marks.c: the calls of phaseshim.h that only speak to the shim, and do nothing without it. */
#include "shim/marks.h"

#include <dlfcn.h>
#include <pthread.h>

#include "api/error.h"
#include "include/phaseshim.h"

static const struct marks *marks;

static void look_for_shim(void)
{
    marks_entry *find = (marks_entry *)dlsym(RTLD_DEFAULT, MARKS_ENTRY);

    dlerror();
    marks = find ? find(PHASESHIM_VERSION) : NULL;
}

PUBLIC int phaseshim_is_preloaded(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, look_for_shim);
    return marks != NULL;
}

PUBLIC void phaseshim_arm(void)
{
    if (phaseshim_is_preloaded())
        marks->arm();
}

PUBLIC void phaseshim_enter_module(const char *path)
{
    if (phaseshim_is_preloaded())
        marks->enter_module(path);
}

PUBLIC void phaseshim_leave_module(void)
{
    if (phaseshim_is_preloaded())
        marks->leave_module();
}
