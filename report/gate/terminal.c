#include "report/gate/terminal.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "report/gate/command_line.h"
#include "report/read/alloc.h"
#include "report/read/names.h"

#define ERASE_LINE "\r\033[K"

static char shown[200];

static bool is_terminal(FILE *stream)
{
    const char *kind = getenv("TERM");

    return isatty(fileno(stream)) && !(kind && strcmp(kind, "dumb") == 0);
}

void print_coloured(FILE *out, int status, const char *text, int length)
{
    enum { RED = 31, GREEN, YELLOW };
    static const int colours[] = {
        [EXIT_MATCH] = GREEN, [EXIT_DIVERGED] = RED, [EXIT_TROUBLE] = YELLOW};
    const char *refusal = getenv("NO_COLOR");

    if (is_terminal(out) && !(refusal && *refusal))
        fprintf(out, "\033[1;%dm%.*s\033[0m", colours[status], length, text);
    else
        fprintf(out, "%.*s", length, text);
}

void progress_show(const char *format, ...)
{
    struct winsize window = {0};
    char line[sizeof shown];
    va_list arguments;

    if (!is_terminal(stderr))
        return;
    /* A line that wraps cannot be erased. */
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    va_start(arguments, format);
    vsnprintf(line, window.ws_col && window.ws_col < sizeof line ? window.ws_col : sizeof line,
              format, arguments);
    va_end(arguments);
    if (strcmp(line, shown) != 0)
        fprintf(stderr, ERASE_LINE "%s", line);
    memcpy(shown, line, sizeof shown);
}

void progress_clear(void)
{
    if (*shown)
        fputs(ERASE_LINE, stderr);
    *shown = '\0';
}

double seconds_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void print_indented(FILE *out, const char *indent, const char *lines)
{
    for (size_t length; *lines; lines += length + (lines[length] == '\n')) {
        length = strcspn(lines, "\n");
        char *line = must_format("%.*s", (int)length, lines);
        char *safe = printable(line);

        fprintf(out, "%s%s\n", indent, safe);
        free(safe);
        free(line);
    }
}
