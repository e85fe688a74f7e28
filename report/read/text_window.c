#include "report/read/text_window.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "report/read/alloc.h"
#include "report/text_form.h"

enum { BLOCK = 1 << 16 };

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
    size_t size = window->file ? unpacker_read(window->file, block, BLOCK) : 0;

    window->ended = size < BLOCK;
    block[size] = '\0';
    window->size += size;
    window->ended |= strlen(block) < size;
}

struct text_window text_window_open(const char *path)
{
    struct text_window window = {.file = unpacker_open(open(path, O_RDONLY | O_CLOEXEC))};

    window.open_error = window.file ? 0 : errno;
    read_block(&window);
    char opening = window.text[strspn(window.text, BYTE_ORDER_MARK WHITESPACE)];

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
    unpacker_close(window->file);
    free(window->text);
}
