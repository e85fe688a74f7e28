/* cupti/utf8.h: encodes names that arrive as code points, whatever the program's locale. */
#pragma once

#include <stdint.h>

enum { UTF8_LONGEST = 4 };

/* Gives the end of what it wrote. */
static inline char *utf8_put(char *at, uint32_t code)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};

    if (code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
        code = 0xfffd;
    int trailing = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

    *at++ = (char)(leads[trailing] | code >> 6 * trailing);
    while (trailing-- > 0)
        *at++ = (char)(0x80 | (code >> 6 * trailing & 0x3f));
    return at;
}
