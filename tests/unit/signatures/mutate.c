/* Reads seeded mutations of an image, and prints how many still gave a signature and a layout.
 *
 *   mutate_image FILE SM SYMBOL ROUNDS */
#include <string.h>
#include <sys/mman.h>

#include "read_file.h"
#include "signatures/image.h"

enum { PAGE = 4096, HEADERS = 128, TABLES = 2048 };

static uint64_t state = 1;

static size_t below(size_t limit)
{
    state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (state >> 33) % limit;
}

/* A format's sizes and offsets are at its two ends. */
static size_t pick_place(size_t size)
{
    size_t way = below(4);

    if (way == 0)
        return below(HEADERS) % size;
    return way == 1 ? size - 1 - below(TABLES) % size : below(size);
}

static void damage(unsigned char *data, size_t size)
{
    static const char syntax[] = "{}[]();,.%\"/*+-@<>0 \n";
    size_t at = pick_place(size);
    size_t from = below(size);
    size_t room = size - (at > from ? at : from);

    switch (below(4)) {
    case 0:
        data[at] ^= 1U << below(8);
        break;
    case 1:
        data[at] = (unsigned char)syntax[below(sizeof syntax)];
        break;
    case 2:
        memset(data + at, below(2) ? 0xff : 0, 1 + below(8) % room);
        break;
    default:
        memmove(data + at, data + from, 1 + below(64) % room);
    }
}

/* The end of some memory, with a page after it that cannot be read. */
static unsigned char *guarded_end(size_t size)
{
    size_t usable = (size / PAGE + 1) * PAGE;
    unsigned char *start =
        mmap(NULL, usable + PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (start == MAP_FAILED || mprotect(start + usable, PAGE, PROT_NONE) != 0)
        abort();
    return start + usable;
}

/* A launch's arguments are copied by a layout, so a wrong one must at least be in bounds. */
static void check_layout(const struct parameter *layout, uint32_t count)
{
    for (uint32_t i = 0; layout && i < count; i++)
        if ((uint64_t)layout[i].offset + layout[i].size > MAX_ARGUMENT_BYTES)
            abort();
}

int main(int argc, char **argv)
{
    if (argc != 5) {
        fputs("usage: mutate_image FILE SM SYMBOL ROUNDS\n", stderr);
        return 2;
    }

    struct bytes whole = read_file(argv[1]);
    unsigned char *end = guarded_end(whole.size);
    unsigned sm = (unsigned)strtoul(argv[2], NULL, 10);
    unsigned signatures = 0;
    unsigned layouts = 0;

    for (unsigned long left = strtoul(argv[4], NULL, 10); left > 0 && whole.size; left--) {
        size_t size = below(8) ? whole.size : 1 + below(whole.size);
        struct image image = {.bytes = {memcpy(end - size, whole.data, size), size}};
        uint32_t count = 0;

        for (size_t times = 1 + below(3); times > 0; times--)
            damage(end - size, size);
        image_size(image.bytes);

        struct signature *signature = image_signature(&image, sm, argv[3], NULL);
        struct parameter *layout = image_layout(&image, sm, argv[3], &count);

        check_layout(layout, count);
        signatures += signature != NULL;
        layouts += layout != NULL;
        free(signature);
        free(layout);
    }
    printf("%u %u\n", signatures, layouts);
    image_drop_unpacked();
    free((void *)whole.data);
    return 0;
}
