/* shim/preload/exec_exports.c: an exec or _exit runs no exit handler, so the report is made whole
 * first.
 * libc's forms do not call each other through the loader, and each needs a hook of its own. */
#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <unistd.h>

#include "shim/preload/preload.h"

static struct {
    __typeof__(execve) *execve;
    __typeof__(execvpe) *execvpe;
    __typeof__(fexecve) *fexecve;
    void (*exit_now)(int status);
} next;

/* Early, since the loader is not safe to call between a fork and its exec. */
__attribute__((constructor)) static void find_next(void)
{
    int saved_errno = errno;

    next.execvpe = real_dlsym(RTLD_NEXT, "execvpe");
    next.fexecve = real_dlsym(RTLD_NEXT, "fexecve");
    next.exit_now = real_dlsym(RTLD_NEXT, "_exit");
    next.execve = real_dlsym(RTLD_NEXT, "execve");
    errno = saved_errno;
}

static void before_exec(void)
{
    int saved_errno;

    /* Another library's constructor may run before ours. */
    if (!next.execve)
        find_next();
    const struct core *core = core_is_of_this_process() ? core_enter(false, &saved_errno) : NULL;

    if (!core)
        return;
    core->on_exec();
    core_leave(saved_errno);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
EXPORTED int execve(const char *path, char *const words[], char *const environment[])
{
    before_exec();
    return next.execve(path, words, environment);
}

/* Python's forked workers end this way. */
EXPORTED void _exit(int status) // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
{
    before_exec();
    next.exit_now(status);
    __builtin_unreachable();
}

EXPORTED int execvpe(const char *name, char *const words[], char *const environment[])
{
    before_exec();
    return next.execvpe(name, words, environment);
}

EXPORTED int fexecve(int file, char *const words[], char *const environment[])
{
    before_exec();
    return next.fexecve(file, words, environment);
}

EXPORTED int execv(const char *path, char *const words[])
{
    return execve(path, words, environ);
}

EXPORTED int execvp(const char *name, char *const words[])
{
    return execvpe(name, words, environ);
}

/* The list goes on the stack, since a child of vfork may not allocate. */
static int exec_listed(__typeof__(execve) *exec, const char *path, const char *first, va_list rest,
                       bool has_environment)
{
    size_t count = 1;
    va_list counted;

    va_copy(counted, rest);
    for (const char *word = first; word; word = va_arg(counted, const char *))
        count++;
    va_end(counted);

    char **words = alloca(count * sizeof *words);
    words[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        words[i] = va_arg(rest, char *);
    return exec(path, words, has_environment ? va_arg(rest, char **) : environ);
}

#define LISTED(name, exec, has_environment)                                                        \
    EXPORTED int name(const char *path, const char *first, ...)                                    \
    {                                                                                              \
        va_list rest;                                                                              \
                                                                                                   \
        va_start(rest, first);                                                                     \
        int result = exec_listed(exec, path, first, rest, has_environment);                        \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

LISTED(execl, execve, false)
LISTED(execlp, execvpe, false)
LISTED(execle, execve, true)
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
