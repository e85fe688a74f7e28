#include "report/gate/judging.h"

#include <stdlib.h>

#include "report/gate/seal.h"
#include "report/gate/terminal.h"
#include "report/read/alloc.h"

static char *take_relative(void *field, const char *option, const char *value)
{
    struct tolerance *tolerance = field;

    tolerance->relative_given = true;
    return take_number(&tolerance->relative, option, value);
}

static char *take_dtype(void *field, const char *option, const char *value)
{
    (void)option;
    return dtype_rules_add(field, value);
}

#define FIELD(name) .offset = offsetof(struct judging_options, name)

const struct option_row judging_option_rows[] = {
    {"--rtol", "number", take_relative, FIELD(tolerance)},
    {"--atol", "number", take_number, FIELD(tolerance.absolute)},
    {"--dtype", "type", take_dtype, FIELD(dtypes)},
    {"--noise", "report", take_text, FIELD(noise)},
    {"--json", NULL, take_flag, FIELD(json)},
    {"--html", "file", take_text, FIELD(pictures.html)},
    {"--perfetto", "file", take_text, FIELD(pictures.perfetto)},
    {"--junit", "file", take_text, FIELD(pictures.junit)},
    {0},
};

static char *read_sealed_folder(const char *path, struct folder *folder)
{
    char *problem = seal_check_recording(path);

    return problem ? problem : folder_read(path, folder);
}

static struct tolerance tolerance_of(const struct judging *judging,
                                     const struct judging_options *options)
{
    struct tolerance tolerance = options->tolerance;

    tolerance.surveys = &judging->surveys;
    return tolerance;
}

static char *compare_folders(struct judging *judging, const char *eager, const char *replay,
                             const struct judging_options *options)
{
    struct folder *folders = judging->folders;
    struct dtype_rules dtypes = options->dtypes;
    char *problem = eager ? read_sealed_folder(eager, &folders[0]) : NULL;

    if (!problem)
        problem = read_sealed_folder(replay, &folders[1]);
    for (int i = 0; !problem && i < 2; i++)
        for (uint32_t r = 0; r < folders[i].run_count; r++)
            dtype_rules_apply(&dtypes, &folders[i].runs[r]);
    if (!problem && folders[1].run_count)
        problem = refuse_unused_dtype(&dtypes, &folders[1].runs[0]);
    if (!problem && options->noise)
        problem = seal_check_recording(options->noise);
    if (!problem && options->noise)
        problem = second_eager_survey_folder(
            &(struct second_eager){options->noise, dtypes, options->tolerance},
            eager ? &folders[0] : NULL, &folders[1], &judging->surveys);
    if (!problem)
        problem = rule_on_folders(eager ? &folders[0] : NULL, &folders[1],
                                  tolerance_of(judging, options), &judging->ruling);
    return problem;
}

static char *compare_reports(struct judging *judging, const char *eager, const char *replay,
                             const struct judging_options *options)
{
    struct run *both = judging->runs;
    struct runs runs = {&both[eager ? 0 : 1], &both[1]};
    struct dtype_rules dtypes = options->dtypes;
    char *problem = eager ? run_read(eager, &both[0]) : NULL;

    if (!problem)
        problem = run_read(replay, &both[1]);
    if (problem)
        return problem;
    dtype_rules_apply(&dtypes, &both[0]);
    dtype_rules_apply(&dtypes, &both[1]);
    problem = refuse_unused_dtype(&dtypes, runs.replay);
    if (!problem && options->noise)
        problem =
            second_eager_survey(&(struct second_eager){options->noise, dtypes, options->tolerance},
                                runs, &judging->surveys);
    if (!problem)
        judging->ruling = rule_on_reports(runs, tolerance_of(judging, options));
    return problem;
}

char *judging_open(struct judging *judging, const char *eager, const char *replay,
                   const struct judging_options *options)
{
    bool of_folders = is_folder(replay);

    *judging = (struct judging){0};
    char *problem = pictures_refuse(&options->pictures, eager, replay);

    if (problem)
        return problem;
    if (eager && is_folder(eager) != of_folders)
        problem = must_format("%s is a folder and %s is not; give two reports or two folders",
                              of_folders ? replay : eager, of_folders ? eager : replay);
    else
        problem = (of_folders ? compare_folders : compare_reports)(judging, eager, replay, options);
    if (problem)
        pictures_write_problem(&options->pictures, problem);
    second_eager_note(&judging->ruling, &judging->surveys);
    return problem;
}

void judging_close(struct judging *judging)
{
    ruling_free(&judging->ruling);
    surveys_free(&judging->surveys);
    for (int i = 0; i < 2; i++) {
        run_free(&judging->runs[i]);
        folder_free(&judging->folders[i]);
    }
}

int outcome_status(enum outcome outcome)
{
    static const int statuses[OUTCOME_COUNT] = {EXIT_MATCH, EXIT_DIVERGED, EXIT_DIVERGED,
                                                EXIT_TROUBLE};

    return statuses[outcome];
}

void print_verdict_text(enum outcome outcome, const char *text)
{
    int length = (int)strcspn(text, ":");

    print_coloured(stdout, outcome_status(outcome), text, length);
    fputs(text + length, stdout);
}

int judging_announce(const struct judging *judging, const struct judging_options *options)
{
    const struct ruling *ruling = &judging->ruling;

    if (!options->json) {
        struct text_builder builder;

        render_text(ruling, text_begin(&builder));
        print_verdict_text(ruling->outcome, text_end(&builder));
        free(builder.text);
    } else if (!render_json(ruling, stdout)) {
        return fail(must_format("out of memory"));
    }
    char *problem = pictures_write(&options->pictures, (struct story){.ruling = ruling});

    return problem ? fail(problem) : outcome_status(ruling->outcome);
}
