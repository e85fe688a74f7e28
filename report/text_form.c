#include "report/text_form.h"

#include <stdbool.h>
#include <string.h>

#include "report/input_limits.h"

#define MAGIC(bytes) bytes, sizeof(bytes) - 1
#define UNPACK "; unpack it, since only gzip and zstd are read"
#define UTF_16 "is UTF-16; convert it to UTF-8"
#define UTF_32 "is UTF-32; convert it to UTF-8"

static bool is_text(char c)
{
    return (c >= ' ' && c <= '~') || (c && strchr(WHITESPACE, c));
}

const char *text_refuse_form(const char *head, size_t size)
{
    static const struct {
        const char *magic;
        size_t length;
        const char *refusal;
    } forms[] = {
        {MAGIC("\xff\xfe\0\0"), UTF_32},
        {MAGIC("\0\0\xfe\xff"), UTF_32},
        {MAGIC("\xff\xfe"), UTF_16},
        {MAGIC("\xfe\xff"), UTF_16},
        {MAGIC("\3757zXZ"), "is compressed with xz" UNPACK},
        {MAGIC("BZh"), "is compressed with bzip2" UNPACK},
        {MAGIC("PK\3\4"), "is a zip archive" UNPACK},
        {MAGIC("version https://git-lfs"), "is a Git LFS pointer; run git lfs pull"},
    };

    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++)
        if (size >= forms[i].length && memcmp(head, forms[i].magic, forms[i].length) == 0)
            return forms[i].refusal;
    for (int low = 0; size >= 4 && low < 2; low++)
        if (is_text(head[low]) && !head[!low] && is_text(head[2 + low]) && !head[2 + !low])
            return UTF_16;
    return NULL;
}

struct text_outline text_outline_of(const char *text, const char *end)
{
    bool quoted = false;
    int depth = 0;

    for (const char *at = text; at < end; at++) {
        if (*at == '"')
            quoted = !quoted;
        else if (quoted)
            at += *at == '\\';
        else if (*at == '}' || *at == ']')
            depth--;
        else if ((*at == '{' || *at == '[') && ++depth > MAX_JSON_DEPTH)
            return (struct text_outline){.too_deep = at};
        if (!quoted && depth <= 0 && (unsigned char)*at > ' ')
            break;
    }
    return (struct text_outline){.is_open = quoted || depth > 0};
}
