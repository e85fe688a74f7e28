/* shim/preload/lookups.c: keeps the shim's own use of the loader from showing in errno or dlerror.
 * Every such call discards the thread's pending message, and no public call puts one back. Since
 * 2.34, glibc keeps it behind one thread-local pointer, which can be set aside. */
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stddef.h>

#include "shim/preload/preload.h"

/* From errno, which lies in the same block in every thread. 0 where there is no such pointer. */
static _Atomic ptrdiff_t message_offset;

/* Early, since this look-up itself discards the message. */
__attribute__((constructor)) static void find_message(void)
{
    int saved_errno = errno;
    const char *message = dlvsym(RTLD_NEXT, "__libc_dlerror_result", "GLIBC_PRIVATE");

    if (message)
        message_offset = message - (const char *)&errno;
    else
        dlerror();
    errno = saved_errno;
}

static void *exchange_message(void *replacement)
{
    if (!message_offset)
        return NULL;
    void **place = (void **)((char *)&errno + message_offset);
    void *message = *place;

    *place = replacement;
    return message;
}

struct programs_errors lookups_begin(void)
{
    return (struct programs_errors){errno, exchange_message(NULL)};
}

void lookups_end(struct programs_errors errors)
{
    /* The first call takes our message, and the second frees it. */
    dlerror();
    dlerror();
    exchange_message(errors.loader_message);
    errno = errors.number;
}
