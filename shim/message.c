#include "shim/message.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A standard error whose reader has gone must not kill a program that never writes to it. */
static void write_without_sigpipe(const char *line, size_t length)
{
    sigset_t pipe_signal;
    sigset_t previous;

    sigemptyset(&pipe_signal);
    sigaddset(&pipe_signal, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe_signal, &previous);
    if (write(STDERR_FILENO, line, length) < 0 && errno == EPIPE &&
        !sigismember(&previous, SIGPIPE))
        sigtimedwait(&pipe_signal, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

void shim_say(const char *format, ...)
{
    int saved_errno = errno;
    char line[1024] = "phaseshim: ";
    size_t length = strlen(line);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line + length, sizeof line - length, format, arguments);
    va_end(arguments);
    for (; line[length]; length++)
        if ((unsigned char)line[length] < ' ')
            line[length] = '?';
    line[length] = '\n';
    write_without_sigpipe(line, length + 1);
    errno = saved_errno;
}
