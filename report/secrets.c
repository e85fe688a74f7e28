#include "report/secrets.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SECRET_MARK "<hidden>"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define NAME_CHARACTERS LOWER UPPER "0123456789_-."

enum { SHORTEST_CREDENTIAL = 20 };

/* A part of the name must end in one of these, so --max-tokens and --tokenizer are not secret. */
static bool is_secret_name(const char *name, size_t length)
{
    static const char *const endings[] = {
        "token",       "key",    "secret",    "secrets",       "password", "passwd",     "pass",
        "passphrase",  "pwd",    "auth",      "authorization", "cookie",   "credential", "creds",
        "credentials", "bearer", "signature", "sig",           "keys",     "passwords",  "user",
    };

    for (size_t end = 1; end <= length; end++)
        for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
            size_t size = strlen(endings[i]);

            if (size <= end && (end == length || !strchr(LOWER, name[end])) &&
                strncasecmp(name + end - size, endings[i], size) == 0)
                return true;
        }
    return false;
}

/* The prefixes that well-known services give their keys, and that of a JSON web token. */
static bool is_credential(const char *text, size_t length)
{
    static const char *const prefixes[] = {"hf_",  "sk-",  "ghp_",   "gho_",   "ghs_",
                                           "AKIA", "ASIA", "AIza",   "xoxb-",  "xoxp-",
                                           "eyJ",  "gsk_", "glpat-", "nvapi-", "github_pat_"};

    for (size_t i = 0; length >= SHORTEST_CREDENTIAL && i < sizeof prefixes / sizeof *prefixes; i++)
        if (strncmp(text, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

/* As in scheme://user:password@host. */
static bool precedes_login(const char *text)
{
    if (strncmp(text, "://", 3) != 0)
        return false;
    const char *start = text + 3;
    /* A password may hold a slash. */
    bool may_have_password = start[strcspn(start, ":/ ")] == ':';

    return memchr(start, '@', strcspn(start, may_have_password ? " " : "/ "));
}

/* The value, if the name has one: `name=value`, `"name": value`, `--name value`, `Bearer value`. */
static const char *value_of(const char *name, size_t length)
{
    const char *sign = name + length + strspn(name + length, "\\\"'] \t");

    if (*sign == '=' || *sign == ':')
        return sign + 1;
    return *name == '-' || strncasecmp(name, "bearer ", length + 1) == 0 ? sign : NULL;
}

/* A word may be a whole script, or JSON. */
static const char *find_secret(const char *word)
{
    for (const char *at = word; *at;) {
        size_t length = strspn(at, NAME_CHARACTERS);
        const char *value = is_secret_name(at, length) ? value_of(at, length) : NULL;

        if (is_credential(at, length))
            return at;
        if (precedes_login(at + length))
            return at + length + 3;
        if (value)
            return value;
        at += length ? length : 1;
    }
    return word + strlen(word);
}

/* How many of the word's bytes may be recorded. */
static size_t secret_scan_word(struct secret_scan *scan, const char *word)
{
    bool is_option = word[0] == '-' && (scan->expects != EXPECT_SECRET || word[1] == '-');
    size_t name_length = strspn(word, NAME_CHARACTERS);

    /* An option may take several keys. */
    if (scan->expects != EXPECT_NOTHING && !is_option) {
        scan->expects = EXPECT_MORE_SECRETS;
        return 0;
    }
    scan->expects = is_option && !word[name_length] && is_secret_name(word, name_length)
                        ? EXPECT_SECRET
                        : EXPECT_NOTHING;
    return (size_t)(find_secret(word) - word);
}

cJSON *json_without_secret(struct secret_scan *scan, const char *word)
{
    size_t kept = secret_scan_word(scan, word);
    char *text;

    if (asprintf(&text, "%.*s%s", (int)kept, word, word[kept] ? SECRET_MARK : "") < 0)
        return NULL;
    cJSON *item = json_text(text);

    free(text);
    return item;
}
