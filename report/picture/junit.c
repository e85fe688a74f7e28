#include "report/picture/junit.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "report/read/alloc.h"
#include "report/read/names.h"

struct tally {
    uint32_t results[JUNIT_RESULT_COUNT];
    double seconds;
};

/* The counts precede the elements, so those are kept as XML until the end. */
struct junit_suite {
    char *name;
    struct tally tally;
    char **properties;
    uint32_t property_count;
    char **cases;
    uint32_t case_count;
};

static void put_line(FILE *out, const char *line)
{
    char *shown = printable(line);

    for (const char *at = shown; *at; at++) {
        /* U+FFFE and U+FFFF are valid UTF-8, but no characters of XML. */
        if (strncmp(at, "\xef\xbf\xbe", 3) == 0 || strncmp(at, "\xef\xbf\xbf", 3) == 0) {
            fprintf(out, "\\xef\\xbf\\x%02x", (unsigned char)at[2]);
            at += 2;
        } else if (strchr("<>&\"", *at)) {
            fputs(*at == '<' ? "&lt;" : *at == '>' ? "&gt;" : *at == '&' ? "&amp;" : "&quot;", out);
        } else {
            fputc(*at, out);
        }
    }
    free(shown);
}

/* Line ends and tabs stay as they are. */
static void put_text(FILE *out, const char *text)
{
    while (*text) {
        size_t length = strcspn(text, "\n\t");
        char *line = memcpy(must_alloc(length + 1, 1), text, length);

        put_line(out, line);
        free(line);
        text += length;
        if (*text)
            fputc(*text++, out);
    }
}

static void put_attribute(FILE *out, const char *key, const char *value)
{
    if (!value)
        return;
    fprintf(out, " %s=\"", key);
    put_line(out, value);
    fputc('"', out);
}

static struct junit_suite *last_suite(struct junit *junit)
{
    assert(junit->suite_count);
    return &junit->suites[junit->suite_count - 1];
}

void junit_add_suite(struct junit *junit, const char *name)
{
    APPEND(junit->suites, junit->suite_count)->name = must_format("%s", name);
}

void junit_add_property(struct junit *junit, const char *name, const char *value)
{
    struct junit_suite *suite = last_suite(junit);
    struct text_builder xml;
    FILE *out = text_begin(&xml);

    fputs("      <property", out);
    put_attribute(out, "name", name);
    put_attribute(out, "value", value);
    fputs("/>\n", out);
    *APPEND(suite->properties, suite->property_count) = text_end(&xml);
}

static void put_result(FILE *out, const struct junit_case *test)
{
    static const char *const elements[JUNIT_RESULT_COUNT] = {NULL, "failure", "error", "skipped"};

    if (test->result == JUNIT_PASSED)
        return;
    fprintf(out, "      <%s", elements[test->result]);
    if (test->result != JUNIT_SKIPPED)
        put_attribute(out, "type", test->type);
    put_attribute(out, "message", test->message);
    fputc('>', out);
    put_text(out, test->details ? test->details : "");
    fprintf(out, "</%s>\n", elements[test->result]);
}

void junit_add_case(struct junit *junit, const struct junit_case *test)
{
    struct junit_suite *suite = last_suite(junit);
    struct text_builder xml;
    FILE *out = text_begin(&xml);

    fputs("    <testcase", out);
    put_attribute(out, "classname", suite->name);
    put_attribute(out, "name", test->name);
    fprintf(out, " time=\"%.3f\">\n", test->seconds);
    put_result(out, test);
    if (test->output && *test->output) {
        fputs("      <system-out>", out);
        put_text(out, test->output);
        fputs("</system-out>\n", out);
    }
    fputs("    </testcase>\n", out);
    *APPEND(suite->cases, suite->case_count) = text_end(&xml);
    suite->tally.results[test->result]++;
    suite->tally.seconds += test->seconds;
}

static void put_tally(FILE *out, const struct tally *tally)
{
    uint32_t tests = 0;

    for (int result = 0; result < JUNIT_RESULT_COUNT; result++)
        tests += tally->results[result];
    fprintf(out,
            " tests=\"%" PRIu32 "\" failures=\"%" PRIu32 "\" errors=\"%" PRIu32 "\" time=\"%.3f\"",
            tests, tally->results[JUNIT_FAILURE], tally->results[JUNIT_ERROR], tally->seconds);
}

static void put_suite(FILE *out, const struct junit_suite *suite)
{
    fputs("  <testsuite", out);
    put_attribute(out, "name", suite->name);
    put_tally(out, &suite->tally);
    fprintf(out, " skipped=\"%" PRIu32 "\">\n", suite->tally.results[JUNIT_SKIPPED]);
    if (suite->property_count) {
        fputs("    <properties>\n", out);
        for (uint32_t i = 0; i < suite->property_count; i++)
            fputs(suite->properties[i], out);
        fputs("    </properties>\n", out);
    }
    for (uint32_t i = 0; i < suite->case_count; i++)
        fputs(suite->cases[i], out);
    fputs("  </testsuite>\n", out);
}

void junit_write(const struct junit *junit, FILE *out)
{
    struct tally total = {0};

    for (uint32_t i = 0; i < junit->suite_count; i++) {
        for (int result = 0; result < JUNIT_RESULT_COUNT; result++)
            total.results[result] += junit->suites[i].tally.results[result];
        total.seconds += junit->suites[i].tally.seconds;
    }
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites", out);
    put_tally(out, &total);
    fputs(">\n", out);
    for (uint32_t i = 0; i < junit->suite_count; i++)
        put_suite(out, &junit->suites[i]);
    fputs("</testsuites>\n", out);
}

static void free_all(char **texts, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        free(texts[i]);
    free(texts);
}

void junit_free(struct junit *junit)
{
    for (uint32_t i = 0; i < junit->suite_count; i++) {
        struct junit_suite *suite = &junit->suites[i];

        free(suite->name);
        free_all(suite->properties, suite->property_count);
        free_all(suite->cases, suite->case_count);
    }
    free(junit->suites);
    *junit = (struct junit){0};
}
