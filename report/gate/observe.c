#include "report/gate/observe.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "report/gate/child.h"
#include "report/gate/files.h"
#include "report/gate/interrupt.h"
#include "report/gate/members.h"
#include "report/gate/summary.h"
#include "report/gate/trial_output.h"

/* Takes over `text`, which may be NULL. */
static void put_text(cJSON *object, const char *key, char *text)
{
    if (text)
        set_member(object, key, json_text(text));
    free(text);
}

static cJSON *describe(const struct trial *trial, const struct job *job)
{
    cJSON *seen = cJSON_CreateObject();

    if (trial_has_verdict(trial) && (!trial->failure || is_finding(trial_outcome(trial)))) {
        const cJSON *verdict = json_put(seen, "verdict", trial_json(trial));

        json_put(seen, "summary", summary_of(trial, job, verdict));
        put_text(seen, "text", trial_text(trial));
    }
    if (trial->failure)
        json_put(seen, "failure", json_text(trial->failure));
    else if (trial->doubt)
        json_put(seen, "doubt", json_text(trial->doubt));
    if (trial->log)
        put_text(seen, "output", read_last_lines(trial->log));
    return seen;
}

/* The verdict stands without it. */
static void draw_page(const struct trial *trial, const char *path)
{
    char *problem = pictures_write(&(struct pictures){.html = path}, trial_story(trial));

    if (problem)
        fail(problem);
}

__attribute__((noreturn)) static void work(const struct suite_case *each, const char *folder,
                                           bool keep, const char *label, int answer)
{
    char *page = must_format("%s/verdict.html", folder);
    struct trial trial;

    unlink(page);
    trial_hold(&trial, &each->job, folder, label);
    interrupts_resume();
    cJSON *seen = describe(&trial, &each->job);

    if (is_finding(trial_outcome(&trial)))
        draw_page(&trial, page);
    if (keep)
        put_text(seen, "failure", trial_seal(&trial));
    char *text = json_print(seen);

    _exit(text && dprintf(answer, "%s", text) > 0 ? EXIT_SUCCESS : EXIT_TROUBLE);
}

static char *read_answer(int answer, pid_t worker)
{
    struct text_builder builder;
    FILE *out = text_begin(&builder);
    bool told = false;
    char bytes[4096];

    for (ssize_t got = 1; got > 0;) {
        if (interruption() && !told)
            told = kill(worker, interruption()) == 0;
        if (poll(&(struct pollfd){answer, POLLIN, 0}, 1, 100) <= 0)
            continue;
        got = read(answer, bytes, sizeof bytes);
        fwrite(bytes, 1, got > 0 ? (size_t)got : 0, out);
    }
    return text_end(&builder);
}

static cJSON *failed(char *failure)
{
    cJSON *seen = cJSON_CreateObject();

    put_text(seen, "failure", failure);
    return seen;
}

static cJSON *await_worker(pid_t worker, int answer)
{
    char *text = read_answer(answer, worker);
    int status = 0;

    waitpid(worker, &status, 0);
    cJSON *seen = status || interruption() ? NULL : cJSON_Parse(text);
    char *end = describe_end(status);

    if (!seen && !interruption())
        seen = failed(must_format("the process that judges it %s", end));
    free(end);
    free(text);
    return seen;
}

cJSON *observe(const struct suite_case *each, const char *folder, bool keep, const char *label)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        return failed(must_format("cannot start it: %s", strerror(errno)));
    signal(SIGCHLD, SIG_DFL);
    fflush(NULL);
    pid_t worker = fork();

    if (worker == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        close(ends[0]);
        work(each, folder, keep, label, ends[1]);
    }
    cJSON *seen = worker < 0 ? failed(must_format("cannot start it: %s", strerror(errno))) : NULL;

    close(ends[1]);
    if (worker > 0)
        seen = await_worker(worker, ends[0]);
    close(ends[0]);
    return seen;
}
