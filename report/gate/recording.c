#include "report/gate/recording.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "report/doctor/home.h"
#include "report/gate/child.h"
#include "report/gate/descendants.h"
#include "report/gate/files.h"
#include "report/gate/interrupt.h"
#include "report/gate/reports.h"
#include "report/gate/terminal.h"
#include "report/read/alloc.h"
#include "shim/arming.h"

enum {
    TICK_MILLISECONDS = 20,
    TICKS_BETWEEN_ASKING = 10,
    SECONDS_TO_LINGER = 2, /* for processes that outlive the command */
    SECONDS_TO_WIND_UP = 10,
};

struct session {
    struct recording *recording;
    const struct recording_options *options;
    struct child program;
    double began;
    int log;      /* -1 if the output is ours */
    off_t copied; /* of a log that only stands in for our output */
    off_t searched;
};

static char *take_port(void *field, const char *option, const char *value)
{
    char *end;
    long port = strtol(value, &end, 10);

    *(uint16_t *)field = (uint16_t)port;
    if (!*end && port >= 1 && port <= UINT16_MAX)
        return NULL;
    return must_format("%s takes a port from 1 to 65535, not '%s'", option, value);
}

static char *take_seconds(void *field, const char *option, const char *value)
{
    char *problem = take_number(field, option, value);
    bool good = !problem && *(double *)field > 0;

    free(problem);
    return good ? NULL : must_format("%s takes seconds above 0, not '%s'", option, value);
}

static char *take_arm(void *field, const char *option, const char *value)
{
    const char *refusal = refuse_arm(value);

    *(const char **)field = value;
    return refusal ? must_format("%s %s, not '%s'", option, refusal, value) : NULL;
}

#define FIELD(name) .offset = offsetof(struct recording_options, name)

const struct option_row recording_option_rows[] = {
    {"--time-limit", "number", take_seconds, FIELD(time_limit)},
    {"--client", "command", take_text, FIELD(client)},
    {"--ready", "command", take_text, FIELD(ready)},
    {"--ready-port", "port", take_port, FIELD(ready_port)},
    {"--ready-text", "text", take_text, FIELD(ready_text)},
    {"--arm", "signal", take_arm, FIELD(arm)},
    {0},
};

char *refuse_server_options(const struct recording_options *options)
{
    int signs = !!options->ready + !!options->ready_port + !!options->ready_text;

    if (options->client && signs != 1)
        return must_format("--client needs exactly one of --ready, --ready-port and --ready-text");
    if (!options->client && (signs || options->arm))
        return must_format("--ready, --ready-port, --ready-text and --arm are for a server, which "
                           "needs --client");
    return NULL;
}

static const char *arm_of(const struct recording_options *options)
{
    return options->arm ? options->arm : "SIGUSR1";
}

static const char *variable_of(const struct recording_options *options, const char *name)
{
    const char *value = getenv(name);
    size_t length = strlen(name);

    for (char *const *each = options->variables; each && *each; each++)
        if (strncmp(*each, name, length) == 0 && (*each)[length] == '=')
            value = *each + length + 1;
    return value ? value : "";
}

/* The shim goes first, or a preloaded driver would answer in its place. Only a sanitizer's runtime
 * insists on that place. */
static char *preload_variable(const char *shim, const char *others)
{
    int first = (int)strcspn(others, ": ");

    if (memmem(others, (size_t)first, "san.so", strlen("san.so")) ||
        memmem(others, (size_t)first, "libclang_rt.", strlen("libclang_rt.")))
        return must_format("LD_PRELOAD=%.*s:%s%s", first, others, shim, others + first);
    return must_format("LD_PRELOAD=%s%s%s", shim, *others ? ":" : "", others);
}

/* Absolute, since the program may change its folder before its first CUDA call. */
static char *output_variable(const struct recording *recording)
{
    char *path = absolute_path(recording->output);
    size_t plain = strlen(path) - (recording->is_pattern ? strlen(recording->output) : 0);
    struct text_builder builder;
    FILE *out = text_begin(&builder);

    fputs("PHASESHIM_OUTPUT=", out);
    for (size_t i = 0; path[i]; i++)
        fprintf(out, "%s%c", i < plain && path[i] == '%' ? "%" : "", path[i]);
    free(path);
    return text_end(&builder);
}

static char *start_program(struct session *session)
{
    const struct recording_options *options = session->options;
    const struct recording *recording = session->recording;
    char **variables = NULL;
    size_t count = 0;
    char *shim = NULL;
    char *problem = find_shim(&shim);

    if (problem)
        return problem;
    /* Python holds back what it prints to a file. */
    if (options->ready_text)
        *APPEND(variables, count) = must_format("PYTHONUNBUFFERED=1");
    for (char *const *each = options->variables; each && *each; each++)
        *APPEND(variables, count) = must_format("%s", *each);
    *APPEND(variables, count) = preload_variable(shim, variable_of(options, "LD_PRELOAD"));
    *APPEND(variables, count) = output_variable(recording);
    if (recording->level)
        *APPEND(variables, count) = must_format("PHASESHIM_LEVEL=%s", recording->level);
    if (options->client)
        *APPEND(variables, count) = must_format("PHASESHIM_ARM=%s", arm_of(options));
    *APPEND(variables, count) = NULL;
    problem = child_start(&session->program,
                          &(struct child_plan){recording->words, options->folder, variables,
                                               session->log, .foreground = !recording->log});
    for (size_t i = 0; i < count; i++)
        free(variables[i]);
    free(variables);
    free(shim);
    return problem;
}

static void copy_output(struct session *session)
{
    char bytes[4096];

    if (session->recording->log || session->log < 0)
        return;
    for (ssize_t got; (got = pread(session->log, bytes, sizeof bytes, session->copied)) > 0;
         session->copied += got)
        fwrite(bytes, 1, (size_t)got, stdout);
    fflush(stdout);
}

/* Waits a moment for `child`. Gives why waiting must end, or NULL. */
static char *tick(struct session *session, struct child *child, const char *stage)
{
    const struct recording *recording = session->recording;
    double limit = session->options->time_limit;
    double seconds = seconds_now() - session->began;

    if (interruption())
        return must_format("%s was interrupted", recording->title);
    if (limit > 0 && seconds > limit)
        return must_format("%s was stopped at its time limit of %g s%s%s", recording->title, limit,
                           *stage ? ", while " : "", stage);
    if (recording->log)
        progress_show("%srecording %s%s%s (%.0f s)", recording->label, recording->title,
                      *stage ? ": " : "", stage, seconds);
    child_poll(child, TICK_MILLISECONDS);
    if (child != &session->program)
        child_poll(&session->program, 0);
    copy_output(session);
    return NULL;
}

static char *complain_of_end(struct session *session, const char *who, int status, const char *when)
{
    char *end = describe_end(status);
    char *problem = must_format("%s%s %s%s", who, session->recording->title, end, when);

    free(end);
    return problem;
}

/* Runs a command that is not recorded, until it ends or the server fails. */
static char *run_beside(struct session *session, const char *command, int output, const char *stage,
                        int *status)
{
    const struct child *server = &session->program;
    char *const words[] = {"/bin/sh", "-c", (char *)command, NULL};
    struct child child;
    char *problem =
        child_start(&child, &(struct child_plan){words, session->options->folder,
                                                 session->options->variables, output, false});

    while (!problem && !child.ended && !(server->ended && server->status))
        problem = tick(session, &child, stage);
    child_stop(&child);
    *status = child.status;
    return problem;
}

static bool connects(const void *address, socklen_t size)
{
    int fd = socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct timeval patience = {.tv_sec = 1};

    if (fd < 0)
        return false;
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    bool connected = connect(fd, (const struct sockaddr *)address, size) == 0;

    close(fd);
    return connected;
}

static bool is_listened_on(uint16_t port)
{
    struct sockaddr_in four = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr_in6 six = {
        .sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_addr = IN6ADDR_LOOPBACK_INIT};

    return connects(&four, sizeof four) || connects(&six, sizeof six);
}

static bool has_printed(struct session *session, const char *text)
{
    size_t length = strlen(text);
    size_t capacity = length + (1 << 16);
    char *bytes = must_alloc(capacity, 1);
    bool found = false;

    /* Each piece overlaps the last, where the text may have begun. */
    for (ssize_t got; !found && (got = pread(session->log, bytes, capacity, session->searched)) >=
                                    (ssize_t)length;
         session->searched += got - (ssize_t)length + 1)
        found = memmem(bytes, (size_t)got, text, length) != NULL;
    free(bytes);
    return found;
}

static char *await_readiness(struct session *session)
{
    static const char stage[] = "waiting for the server to be ready";
    const struct recording_options *options = session->options;
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    char *problem = NULL;
    int status = 1;

    for (unsigned ticks = 0; !problem && status != 0; ticks++) {
        if (session->program.ended)
            problem = complain_of_end(session, "the server of ", session->program.status,
                                      " before it was ready");
        else if (options->ready_text)
            status = !has_printed(session, options->ready_text);
        else if (options->ready_port)
            status = !is_listened_on(options->ready_port);
        else if (ticks % TICKS_BETWEEN_ASKING == 0)
            problem = run_beside(session, options->ready, nowhere, stage, &status);
        if (!problem && status != 0)
            problem = tick(session, &session->program, stage);
    }
    close(nowhere);
    return problem;
}

static char *serve(struct session *session)
{
    struct child *server = &session->program;
    int arming = arming_signal(arm_of(session->options));
    char *problem = await_readiness(session);
    int status = 0;

    if (problem)
        return problem;
    if (arming)
        descendants_notify(server->keeper, arming);
    problem =
        run_beside(session, session->options->client, session->log, "running the client", &status);
    /* A server that is stopped at work leaves a report that cannot match. A client that failed may
     * have noticed a crash before we did. */
    for (double end = seconds_now() + (status ? 0.2 : SECONDS_TO_WIND_UP);
         !problem && !server->ended && seconds_now() < end &&
         (status || reports_are_busy(session->recording->output));)
        problem = tick(session, server, "waiting for the server to be idle");
    if (!problem && server->ended && server->status)
        return complain_of_end(session, "the server of ", server->status, "");
    return problem || !status ? problem : complain_of_end(session, "the client of ", status, "");
}

static char *await_end(struct session *session)
{
    struct child *program = &session->program;
    char *problem = NULL;

    while (!problem && !program->ended)
        problem = tick(session, program, "");
    for (double end = seconds_now() + SECONDS_TO_LINGER;
         !problem && !program->emptied && seconds_now() < end;)
        problem = tick(session, program, "waiting for the processes that it left");
    if (problem || !program->status)
        return problem;
    session->recording->status = program->status;
    return complain_of_end(session, "", program->status, "");
}

static char *open_log(struct session *session)
{
    const char *path = session->recording->log;

    if (path)
        session->log = open(path, O_RDWR | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);
    else if (session->options->ready_text)
        session->log = memfd_create("output", MFD_CLOEXEC);
    else
        return NULL;
    if (session->log >= 0 && fcntl(session->log, F_SETFL, O_APPEND) == 0)
        return NULL;
    return must_format("cannot write %s: %s", path ? path : "a log", strerror(errno));
}

char *record(struct recording *recording, const struct recording_options *options)
{
    struct session session = {recording, options, .began = seconds_now(), .log = -1};
    char *problem = open_log(&session);

    if (!problem && options->ready_port && is_listened_on(options->ready_port))
        problem = must_format("port %u is in use before %s has started; stop what listens there",
                              options->ready_port, recording->title);
    if (!problem)
        problem = start_program(&session);
    if (!problem)
        problem = options->client ? serve(&session) : await_end(&session);
    /* A program in the foreground has had the same Ctrl-C, and may be winding up. */
    for (double end = seconds_now() + SECONDS_TO_WIND_UP;
         session.program.keeper && !recording->log && interruption_was_typed() &&
         !session.program.emptied && seconds_now() < end;)
        child_poll(&session.program, TICK_MILLISECONDS);
    child_stop(&session.program);
    copy_output(&session);
    progress_clear();
    if (session.log >= 0)
        close(session.log);
    return problem;
}
