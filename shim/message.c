#include "shim/message.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "report/utf8.h"

static bool muted;

void shim_mute(void)
{
    muted = true;
}

/* A standard error whose reader has gone, or that has reached the limit on file size, must not kill
 * a program that never writes to it. */
static void write_without_signals(const char *line, size_t length)
{
    sigset_t signals;
    sigset_t previous;
    sigset_t pending;

    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &signals, &previous);
    sigpending(&pending);
    if (write(STDERR_FILENO, line, length) < 0 && (errno == EPIPE || errno == EFBIG)) {
        int raised = errno == EPIPE ? SIGPIPE : SIGXFSZ;

        sigemptyset(&signals);
        sigaddset(&signals, raised);
        if (!sigismember(&pending, raised))
            sigtimedwait(&signals, NULL, &(struct timespec){0});
    }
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
    while (line[length]) {
        unsigned size = utf8_length(line + length);
        bool shown = size && !is_control(utf8_code(line + length, size));

        if (!shown)
            line[length] = '?';
        length += shown ? size : 1;
    }
    line[length] = '\n';
    /* No standard error closes on exec, so that is a file which has got a closed one's number. */
    if (!muted && fcntl(STDERR_FILENO, F_GETFD) == 0)
        write_without_signals(line, length + 1);
    errno = saved_errno;
}
