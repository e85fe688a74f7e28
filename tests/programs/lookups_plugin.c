/* A library for lookups.c, which opens it with RTLD_LOCAL. Each answer depends on who asks. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>

bool cuPrivateFunction(void);
bool finds_itself_by_default(void);
bool skips_itself_by_next(void);

/* Named like a driver entry, to take the same way through the shim's dlsym. */
bool cuPrivateFunction(void)
{
    return true;
}

bool finds_itself_by_default(void)
{
    return dlsym(RTLD_DEFAULT, "cuPrivateFunction") == cuPrivateFunction;
}

bool skips_itself_by_next(void)
{
    return dlsym(RTLD_NEXT, "cuPrivateFunction") == NULL && dlsym(RTLD_NEXT, "puts") != NULL;
}
