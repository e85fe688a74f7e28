#include "shim/message.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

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

/* Control characters, line breaks, and those that reorder what is shown. */
static bool steers_terminal(uint32_t code)
{
    return code < ' ' || (code >= 0x7f && code < 0xa0) || code == 0x61c || code == 0x200e ||
           code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

/* The bytes of the first character, or 0 if it is broken UTF-8 or not fit to be shown. */
static size_t shown_length(const unsigned char *text)
{
    static const uint32_t least_code[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t length = *text < 0xc0 ? 1 : *text < 0xe0 ? 2 : *text < 0xf0 ? 3 : 4;
    uint32_t code = length == 1 ? *text : *text & (0x7fU >> length);

    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    bool valid = (length > 1 || code < 0x80) && *text <= 0xf4 && code >= least_code[length] &&
                 code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);

    return valid && !steers_terminal(code) ? length : 0;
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
        size_t shown = shown_length((const unsigned char *)line + length);

        if (!shown)
            line[length] = '?';
        length += shown ? shown : 1;
    }
    line[length] = '\n';
    /* No standard error closes on exec, so that is a file which has got a closed one's number. */
    if (!muted && fcntl(STDERR_FILENO, F_GETFD) == 0)
        write_without_signals(line, length + 1);
    errno = saved_errno;
}
