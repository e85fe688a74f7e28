#include "report/read/names.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "report/json.h"
#include "report/read/alloc.h"
#include "report/records.h"

enum { LONGEST_PART = 60 };

#define ANONYMOUS "(anonymous namespace)"

struct word {
    const char *start;
    int length;
};

/* Words that many kernels share, and that say nothing about any one of them. */
static const char *const plumbing[] = {
    "AUnaryFunctor",
    "BFloat16",
    "BUnaryFunctor",
    "BinaryFunctor",
    "Half",
    "LoadWithCast",
    "LoadWithoutCast",
    "OffsetCalculator",
    "OpaqueType",
    "ReduceOp",
    "StoreWithCast",
    "StoreWithoutCast",
    "TensorIterator",
    "TensorIteratorBase",
    "TrivialOffsetCalculator",
    "__half",
    "__nv_bfloat16",
    "anonymous",
    "array",
    "bool",
    "char",
    "const",
    "double",
    "false",
    "float",
    "func_wrapper_t",
    "gpu_index_kernel",
    "gpu_kernel_impl",
    "gpu_kernel_impl_nocast",
    "int",
    "lambda",
    "long",
    "namespace",
    "operator",
    "short",
    "signed",
    "true",
    "unsigned",
    "void",
    "ArrayRef",
    "TensorListMetadata",
    "TensorListScalarListMetadata",
    "FusedOptimizerTensorListMetadata",
};

static bool is_word_character(char c)
{
    return isalnum((unsigned char)c) || c == '_' || (unsigned char)c >= 0x80;
}

static struct word word_at(const char *at)
{
    int length = 0;

    while (is_word_character(at[length]))
        length++;
    return (struct word){at, length};
}

static bool says_something(struct word word)
{
    if (isdigit((unsigned char)*word.start) || strncmp(word.start + word.length, "::", 2) == 0)
        return false;
    for (size_t i = 0; i < sizeof plumbing / sizeof *plumbing; i++)
        if (strncmp(plumbing[i], word.start, (size_t)word.length) == 0 && !plumbing[i][word.length])
            return false;
    return true;
}

/* `at` is the opening bracket of the template arguments. */
static struct word telling_argument(const char *at)
{
    for (int depth = 0; *at;) {
        struct word word = word_at(at);

        /* A word that is cast, as in (Kind)2, names an enum. */
        if (word.length && says_something(word) && !(at[-1] == '(' && at[word.length] == ')'))
            return word;
        depth += (*at == '<') - (*at == '>');
        if (depth == 0)
            break;
        at += word.length ? word.length : 1;
    }
    return (struct word){at, 0};
}

/* The function is the word before the parameter list, or before the template arguments that are. */
static struct word function_word(const char *name)
{
    struct word last = {name, 0};
    int depth = 0;

    for (const char *at = name; *at;) {
        struct word word = word_at(at);

        if (strncmp(at, ANONYMOUS, strlen(ANONYMOUS)) == 0) {
            at += strlen(ANONYMOUS);
            continue;
        }
        if (depth == 0 && *at == '(')
            return last;
        if (depth == 0 && word.length)
            last = word;
        depth += (*at == '<') - (*at == '>');
        at += word.length ? word.length : 1;
    }
    return (struct word){name, 0};
}

static char *clipped(struct word word)
{
    int length = (int)smaller((uint64_t)word.length, LONGEST_PART);

    while (length < word.length && length > 0 && (word.start[length] & 0xc0) == 0x80)
        length--;
    return must_format("%.*s%s", length, word.start, length < word.length ? "..." : "");
}

char *short_name(const char *name)
{
    struct word function = function_word(name);

    if (!function.length)
        return clipped((struct word){name, (int)smaller(strlen(name), LONGEST_PART + 1)});
    const char *after = function.start + function.length;
    struct word argument = *after == '<' ? telling_argument(after) : (struct word){after, 0};
    char *outer = clipped(function);

    if (!argument.length)
        return outer;
    char *inner = clipped(argument);
    char *both = must_format("%s<%s>", outer, inner);

    free(outer);
    free(inner);
    return both;
}

char *printable(const char *text)
{
    char *shown = must_alloc(strlen(text) * strlen("\\xff") + 1, 1);
    char *end = shown;

    while (*text) {
        unsigned length = utf8_length(text);

        if (length && !is_control(utf8_code(text, length))) {
            end = mempcpy(end, text, length);
            text += length;
        } else {
            end += snprintf(end, sizeof "\\xff", "\\x%02x", (unsigned char)*text);
            text++;
        }
    }
    return shown;
}
