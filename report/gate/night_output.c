#include "report/gate/night_output.h"

#include <stdlib.h>

#include "report/gate/members.h"
#include "report/gate/result.h"
#include "report/gate/terminal.h"
#include "report/picture/junit.h"
#include "report/picture/results.h"
#include "report/read/names.h"
#include "report/render/layout.h"

enum { MOST_OF_A_KIND = 20 };

/* One thing to say about a case. Each output shows the same ones. */
struct remark {
    const char *label;
    char *text; /* printable */
};

struct remarks {
    struct remark *items;
    size_t count;
};

/* Takes over `text`. */
static void add(struct remarks *remarks, const char *label, char *text)
{
    *APPEND(remarks->items, remarks->count) = (struct remark){label, printable(text)};
    free(text);
}

static char *name_entry(const cJSON *entry)
{
    char *replay = member(entry, "replay")
                       ? must_format(", replay %.0f", number_at(entry, "replay"))
                       : must_format("%s", "");
    char *name = must_format("%s (%s%s)", text_at(entry, "op"), text_at(entry, "cause"), replay);

    free(replay);
    return name;
}

static char *explain_entry(const cJSON *entry, const char *link)
{
    char *name = name_entry(entry);
    char *text = must_format("%s%s%s", name, link, text_at(entry, "reason"));

    free(name);
    return text;
}

static char *known_text(const cJSON *entry)
{
    return explain_entry(entry, ": ");
}

static char *stale_text(const cJSON *entry)
{
    return explain_entry(entry, " matches no finding; its reason was: ");
}

static char *sentence_text(const cJSON *item)
{
    return must_format("%s", cJSON_IsString(item) ? item->valuestring : text_at(item, "text"));
}

static char *change_text(const cJSON *change)
{
    const char *before = text_at(change, "before");
    const char *now = text_at(change, "now");

    return must_format("%s was %s, and is %s", text_at(change, "name"), *before ? before : "absent",
                       *now ? now : "absent");
}

static char *entry_json(const cJSON *entry)
{
    char *text = json_print(copy_of(entry));

    if (!text)
        out_of_memory();
    return text;
}

static struct remarks remarks_on(const cJSON *result)
{
    static const struct {
        const char *list;
        const char *label;
        char *(*text)(const cJSON *item);
    } kinds[] = {
        {"new", "new", name_entry},
        {"problems", "problem", sentence_text},
        {"regressions", "changed", sentence_text},
        {"known", "known", known_text},
        {"stale", "stale", stale_text},
        {"environment", "environment", change_text},
        {"notes", "note", sentence_text},
        {"new", "to allow", entry_json},
    };
    struct remarks remarks = {0};

    for (size_t k = 0; k < sizeof kinds / sizeof *kinds; k++) {
        int count = 0;

        foreach (item, member(result, kinds[k].list))
            if (count++ < MOST_OF_A_KIND)
                add(&remarks, kinds[k].label, kinds[k].text(item));
        if (count > MOST_OF_A_KIND)
            add(&remarks, kinds[k].label,
                must_format("%d more; --json lists them", count - MOST_OF_A_KIND));
    }
    if (*text_at(result, "recordings") && status_of(result) > STATUS_KNOWN)
        add(&remarks, "recordings", must_format("%s", text_at(result, "recordings")));
    return remarks;
}

static void remarks_free(struct remarks *remarks)
{
    for (size_t i = 0; i < remarks->count; i++)
        free(remarks->items[i].text);
    free(remarks->items);
}

/* The verdict in full where it is why the case failed, and what a failed command printed. */
static void print_evidence(FILE *out, const char *indent, const cJSON *result)
{
    enum status status = status_of(result);

    if (status == STATUS_NEW_FINDING || status == STATUS_INCONCLUSIVE)
        print_indented(out, indent, text_at(result, "text"));
    print_indented(out, indent, text_at(result, "output"));
}

static void print_details(FILE *out, const cJSON *result)
{
    struct remarks remarks = remarks_on(result);

    for (size_t i = 0; i < remarks.count; i++)
        fprintf(out, "  %-*s%s\n", LABEL_WIDTH - 2, remarks.items[i].label, remarks.items[i].text);
    print_evidence(out, "  | ", result);
    remarks_free(&remarks);
}

void night_print_case(const cJSON *result, FILE *out)
{
    const char *status = text_at(result, "status");

    print_coloured(out, status_exit(status_of(result)), status, (int)strlen(status));
    fprintf(out, "%*s%s (%.1f s)\n", LABEL_WIDTH - (int)strlen(status), "", text_at(result, "name"),
            number_at(result, "seconds"));
    print_details(out, result);
    fflush(out);
}

/* "3 cases: 2 passed, 1 known" */
static void print_counts(FILE *out, const cJSON *night)
{
    int total = cJSON_GetArraySize(member(night, "cases"));
    const char *link = ": ";

    fprintf(out, "%d case%s", total, plural((uint64_t)total));
    foreach (count, member(night, "counts"))
        if (count->valuedouble > 0) {
            fprintf(out, "%s%.0f %s", link, count->valuedouble, count->string);
            link = ", ";
        }
    if (member(night, "baseline_updated"))
        fprintf(out, "; the baseline was %s",
                field_flag(night, "baseline_updated") ? "updated" : "left as it was");
}

void night_print_total(const cJSON *night, FILE *out)
{
    const char *outcome = text_at(night, "outcome");

    print_coloured(out, (int)number_at(night, "exit_status"), outcome, (int)strlen(outcome));
    fputs(": ", out);
    print_counts(out, night);
    fputc('\n', out);
}

/* A code span, in which no name or reason can turn into markup, a link or a mention. */
static void print_code(FILE *out, const char *text)
{
    size_t longest = 0;

    for (const char *at = text; *at; at++)
        longest = larger(longest, strspn(at, "`"));
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; i <= longest; i++)
            fputc('`', out);
        if (side == 0)
            fprintf(out, "%s%s%s", longest ? " " : "", text, longest ? " " : "");
    }
}

static void write_markdown_case(FILE *out, const cJSON *result)
{
    struct remarks remarks = remarks_on(result);
    struct text_builder builder;

    if (remarks.count)
        fprintf(out, "\n### `%s`: %s\n\n", text_at(result, "name"), text_at(result, "status"));
    for (size_t i = 0; i < remarks.count; i++) {
        fprintf(out, "- %s: ", remarks.items[i].label);
        print_code(out, remarks.items[i].text);
        fputc('\n', out);
    }
    /* Indented this far, no line can close the fence. */
    print_evidence(text_begin(&builder), "    ", result);
    char *evidence = text_end(&builder);

    if (*evidence)
        fprintf(out, "\n```text\n%s```\n", evidence);
    free(evidence);
    remarks_free(&remarks);
}

void night_write_markdown(const cJSON *night, FILE *out)
{
    fprintf(out, "## phasediff check: %s\n\n", text_at(night, "outcome"));
    print_counts(out, night);
    fputs(".\n\n| Case | Status | Verdict | Operations compared | Largest error | Seconds |\n"
          "|---|---|---|--:|--:|--:|\n",
          out);
    foreach (result, member(night, "cases")) {
        const cJSON *verdict = member(result, "verdict");
        const char *stress = status_of(result) > STATUS_KNOWN ? "**" : "";

        fprintf(out, "| `%s` | %s%s%s | ", text_at(result, "name"), stress,
                text_at(result, "status"), stress);
        if (cJSON_IsObject(verdict))
            fprintf(out, "%s | %.0f | %.3g", text_at(verdict, "verdict"),
                    number_at(member(verdict, "coverage"), "compared"),
                    number_at(member(verdict, "largest_error"), "max_rel_err"));
        else
            fputs("none | |", out);
        fprintf(out, " | %.1f |\n", number_at(result, "seconds"));
    }
    foreach (result, member(night, "cases"))
        write_markdown_case(out, result);
}

static void add_junit_case(struct junit *junit, const cJSON *result)
{
    static const enum junit_result results[] = {
        [EXIT_MATCH] = JUNIT_PASSED, [EXIT_DIVERGED] = JUNIT_FAILURE, [EXIT_TROUBLE] = JUNIT_ERROR};
    struct remarks remarks = remarks_on(result);
    struct text_builder builder;
    struct junit_case test = {.name = text_at(result, "name"),
                              .result = results[status_exit(status_of(result))],
                              .seconds = number_at(result, "seconds")};

    print_details(text_begin(&builder), result);
    char *details = text_end(&builder);

    if (test.result == JUNIT_PASSED) {
        test.output = *details ? details : NULL;
    } else {
        test.type = text_at(result, "status");
        test.message = remarks.count ? remarks.items[0].text : test.type;
        test.details = details;
    }
    junit_add_case(junit, &test);
    free(details);
    remarks_free(&remarks);
}

void night_write_junit(const cJSON *night, FILE *out)
{
    struct junit junit = {0};

    junit_add_suite(&junit, text_at(night, "suite"));
    foreach (result, member(night, "cases"))
        add_junit_case(&junit, result);
    junit_write(&junit, out);
    junit_free(&junit);
}

void night_refuse_in_markdown(const char *problem, FILE *out)
{
    char *text = printable(problem);

    fputs("## phasediff check: incomplete\n\nNo case was run: ", out);
    print_code(out, text);
    fputc('\n', out);
    free(text);
}

void night_refuse_in_junit(const char *problem, FILE *out)
{
    results_write_problem("suite", problem, out);
}
