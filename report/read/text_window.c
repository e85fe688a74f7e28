#include "report/read/text_window.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "report/read/alloc.h"

enum { BLOCK = 1 << 16 };

/* The byte order mark and the space that may come before the opening brace. */
#define LEAD_IN "\xef\xbb\xbf \t\r\n"

static void make_room(struct text_window *window)
{
    if (window->size + BLOCK < window->capacity)
        return;
    window->capacity = 2 * (window->size + BLOCK);
    char *text = realloc(window->text, window->capacity);

    if (!text)
        out_of_memory();
    window->text = text;
}

static void read_block(struct text_window *window)
{
    make_room(window);
    char *block = window->text + window->size;
    size_t size = 0;

    while (size < BLOCK && !window->ended) {
        ssize_t got = read(window->fd, block + size, BLOCK - size);

        if (got < 0 && errno == EINTR)
            continue;
        window->error = got < 0 ? errno : 0;
        window->ended = got <= 0;
        size += got > 0 ? (size_t)got : 0;
    }
    block[size] = '\0';
    window->size += size;
    window->ended |= strlen(block) < size;
}

struct text_window text_window_open(const char *path)
{
    struct text_window window = {.fd = open(path, O_RDONLY | O_CLOEXEC)};

    window.error = window.fd < 0 ? errno : 0;
    window.ended = window.fd < 0;
    read_block(&window);
    char opening = window.text[strspn(window.text, LEAD_IN)];

    window.ended |= opening && opening != '{';
    return window;
}

void text_window_advance(struct text_window *window, size_t passed)
{
    size_t left = window->size - passed;

    memmove(window->text, window->text + passed, left + 1);
    window->offset += passed;
    window->size = left;
    while (!window->ended && window->size <= 2 * left)
        read_block(window);
}

void text_window_close(struct text_window *window)
{
    if (window->fd >= 0)
        close(window->fd);
    free(window->text);
}
