/* printf in a kernel. The arguments lie in device memory, each at its natural alignment. */
#include "execution.h"
#include "services.h"

#include <stdio.h>
#include <string.h>

enum { MAX_SPECIFICATION = 32 };

struct arguments {
    struct ptx_thread *thread;
    uint64_t address;
    int32_t used;
};

static uint64_t next_argument(struct arguments *arguments, uint32_t size)
{
    uint64_t address = align_up(arguments->address, size);
    uint64_t bits = 0;

    memcpy(&bits, device_bytes(arguments->thread, address, size), size);
    arguments->address = address + size;
    arguments->used++;
    return bits;
}

/* False if the conversion is not one that the device knows. */
static bool print_argument(struct arguments *arguments, const char *specification, char conversion)
{
    if (strchr("diouxXc", conversion) && strpbrk(specification, "lzjt")) {
        printf(specification, next_argument(arguments, 8));
    } else if (strchr("diouxXc", conversion)) {
        printf(specification, (uint32_t)next_argument(arguments, 4));
    } else if (strchr("aAeEfFgG", conversion)) {
        uint64_t bits = next_argument(arguments, 8);
        double value;

        memcpy(&value, &bits, sizeof value);
        printf(specification, value);
    } else if (conversion == 'p') {
        printf(specification, (void *)(uintptr_t)next_argument(arguments, 8));
    } else if (conversion == 's' && !strchr(specification, 'l')) {
        uint64_t address = next_argument(arguments, 8);

        printf(specification, address ? device_string(arguments->thread, address) : "(null)");
    } else {
        return false;
    }
    return true;
}

/* Returns the text after the specification that starts at `percent`. */
static const char *print_specification(struct arguments *arguments, const char *percent)
{
    size_t length = 1 + strspn(percent + 1, "#0- +.123456789hlzjt");
    char conversion = percent[length];
    char specification[MAX_SPECIFICATION] = {0};

    if (conversion == '%') {
        putchar('%');
        return percent + length + 1;
    }
    if (conversion != '\0' && length + 1 < sizeof specification &&
        print_argument(arguments, memcpy(specification, percent, length + 1), conversion))
        return percent + length + 1;
    fwrite(percent, 1, length, stdout);
    return percent + length;
}

int32_t device_print(struct ptx_thread *thread, uint64_t format, uint64_t arguments)
{
    struct arguments remaining = {.thread = thread, .address = arguments};

    if (!format)
        return -1;
    for (const char *at = device_string(thread, format); *at;) {
        if (*at == '%')
            at = print_specification(&remaining, at);
        else
            putchar(*at++);
    }
    fflush(stdout);
    return remaining.used;
}
