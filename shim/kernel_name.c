#include "shim/kernel_name.h"

#include <string.h>

#include "kernels/dtype.h"

/* Characters are left out: a pointer to them is as often a pointer to anything. */
static const struct {
    const char *name;
    enum dtype dtype;
} known_types[] = {
    {"float", DTYPE_FLOAT32},
    {"float2", DTYPE_FLOAT32},
    {"double", DTYPE_FLOAT64},
    {"__half", DTYPE_FLOAT16},
    {"__half2", DTYPE_FLOAT16},
    {"c10::Half", DTYPE_FLOAT16},
    {"__nv_bfloat16", DTYPE_BFLOAT16},
    {"__nv_bfloat162", DTYPE_BFLOAT16},
    {"c10::BFloat16", DTYPE_BFLOAT16},
    {"__nv_fp8_e4m3", DTYPE_FLOAT8_E4M3},
    {"c10::Float8_e4m3fn", DTYPE_FLOAT8_E4M3},
    {"__nv_fp8_e5m2", DTYPE_FLOAT8_E5M2},
    {"c10::Float8_e5m2", DTYPE_FLOAT8_E5M2},
    {"bool", DTYPE_BOOL},
    {"short", DTYPE_INT16},
    {"int", DTYPE_INT32},
    {"unsigned int", DTYPE_UINT32},
    {"long", DTYPE_INT64},
    {"long long", DTYPE_INT64},
    {"unsigned long", DTYPE_UINT64},
    {"unsigned long long", DTYPE_UINT64},
};

static bool strip_suffix(const char *text, size_t *length, const char *suffix)
{
    size_t size = strlen(suffix);
    bool present = *length >= size && memcmp(text + *length - size, suffix, size) == 0;

    *length -= present ? size : 0;
    return present;
}

static enum dtype pointee(const char *type, size_t length)
{
    for (; length > 0 && *type == ' '; length--)
        type++;
    strip_suffix(type, &length, " restrict");
    if (!strip_suffix(type, &length, "*"))
        return DTYPE_UNKNOWN;
    strip_suffix(type, &length, " volatile");
    strip_suffix(type, &length, " const");
    for (size_t i = 0; i < sizeof known_types / sizeof *known_types; i++)
        if (strlen(known_types[i].name) == length && !memcmp(known_types[i].name, type, length))
            return known_types[i].dtype;
    return DTYPE_UNKNOWN;
}

/* Walks back from the closing bracket, since the name before the list has brackets of its own. */
void kernel_name_pointer_dtypes(const char *name, uint8_t *dtypes, uint32_t count)
{
    size_t end = strlen(name);
    uint32_t left = count;
    int depth = 0;

    memset(dtypes, DTYPE_UNKNOWN, count);
    if (end == 0 || name[--end] != ')')
        return;
    for (size_t at = end; at-- > 0 && left > 0;) {
        bool opens_list = depth == 0 && name[at] == '(';

        if (opens_list || (depth == 0 && name[at] == ',')) {
            dtypes[--left] = pointee(name + at + 1, end - at - 1);
            end = at;
        }
        if (opens_list && left == 0)
            return;
        if (opens_list)
            break;
        depth += (strchr(")>]}", name[at]) != NULL) - (strchr("(<[{", name[at]) != NULL);
    }
    memset(dtypes, DTYPE_UNKNOWN, count);
}

bool kernel_name_has_parameters(const char *name)
{
    size_t length = strlen(name);

    return length >= 2 && name[length - 1] == ')' && name[length - 2] != '(';
}
