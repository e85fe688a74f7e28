/* What programs do to their own process, between steps that each print a result. The argument names
 * one habit. All that it prints must be the same under the shim. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

enum { LONG_ENOUGH_TO_BE_IDLE = 150 * 1000, SMALL_STACK = 96 << 10 };

static CUdeviceptr values;

static void step(void)
{
    increment(stream, values, COUNT, 0);
    print_device(values, BYTES);
}

static void begin(void)
{
    start_cuda();
    values = new_floats(COUNT, 0);
    step();
}

static void *run_thread(void *(*body)(void *), const pthread_attr_t *attributes)
{
    pthread_t thread;
    void *result;

    REQUIRE(pthread_create(&thread, attributes, body, NULL) == 0);
    REQUIRE(pthread_join(thread, &result) == 0);
    return result;
}

static atomic_bool has_forked_enough;

/* A new module's kernel has the shim read its image and walk the loaded libraries again. */
static void *launch_meanwhile(void *unused)
{
    CHECK(cuCtxSetCurrent(context));
    CUdeviceptr own = new_floats(COUNT, 0);

    for (int round = 0; round < 300 && !has_forked_enough; round++) {
        CHECK(cuModuleLoad(&module, kernels_path()));
        increment(stream, own, COUNT, 0);
    }
    return unused;
}

static void fork_during_launches(void)
{
    pthread_t thread;

    begin();
    REQUIRE(pthread_create(&thread, NULL, launch_meanwhile, NULL) == 0);
    for (int round = 0; round < 30; round++) {
        pid_t child = fork();
        int status;

        if (child == 0) {
            alarm(60);
            REQUIRE(cuMemsetD8Async(values, 0, BYTES, stream) == CUDA_ERROR_NOT_INITIALIZED);
            REQUIRE(dlopen("libresolv.so.2", RTLD_NOW));
            (round % 2 ? exit : _exit)(0);
        }
        REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    }
    has_forked_enough = true;
    REQUIRE(pthread_join(thread, NULL) == 0);
    step();
}

static void close_descriptors(void)
{
    struct stat status;

    begin();
    printf("next descriptor %d\n", dup(STDOUT_FILENO));
    usleep(LONG_ENOUGH_TO_BE_IDLE);
    closefrom(STDERR_FILENO + 1);

    int own = open("own", O_RDWR | O_CREAT | O_TRUNC, 0600);
    int last = own;

    while (last >= 0 && last < 1000)
        last = dup(own);
    step();
    usleep(LONG_ENOUGH_TO_BE_IDLE);
    for (int fd = own; fd <= last; fd++)
        REQUIRE(fstat(fd, &status) == 0 && status.st_size == 0);
    step();
}

static void change_folder(void)
{
    REQUIRE((mkdir("elsewhere", 0700) == 0 || errno == EEXIST) && chdir("elsewhere") == 0);
    begin();
    REQUIRE(chdir("/") == 0);
    step();
}

static void name_own_report(void)
{
    REQUIRE(setenv("PHASESHIM_OUTPUT", "own.json", true) == 0);
    change_folder();
}

static void ignore(int number)
{
    (void)number;
}

static void print_signal_state(void)
{
    sigset_t blocked;

    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number <= SIGSYS; number++) {
        struct sigaction action;

        sigaction(number, NULL, &action);
        printf("%d%d", sigismember(&blocked, number), action.sa_handler != SIG_DFL);
    }
    putchar('\n');
}

static void every_half_millisecond(void (*handler)(int))
{
    REQUIRE(sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler}, NULL) == 0);
    REQUIRE(setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL) == 0);
}

/* Without SA_RESTART, so system calls fail with EINTR, from the start of the recording on. */
static void take_signals(void)
{
    every_half_millisecond(ignore);
    begin();
    for (int i = 0; i < 200; i++)
        increment(stream, values, COUNT, 0);
    step();
    print_signal_state();
}

static void leave(int number)
{
    (void)number;
    _exit(0);
}

static void exit_in_handler(void)
{
    begin();
    every_half_millisecond(leave);
    for (;;)
        increment(stream, values, COUNT, 0);
}

static void *launch_while_cancelled(void *unused)
{
    CHECK(cuCtxSetCurrent(context));
    pthread_cancel(pthread_self());
    increment(stream, values, COUNT, 0);
    pthread_testcancel();
    return unused;
}

static void cancel_thread(void)
{
    begin();
    usleep(LONG_ENOUGH_TO_BE_IDLE);
    REQUIRE(run_thread(launch_while_cancelled, NULL) == PTHREAD_CANCELED);
    step();
}

static void step_as_thread_ends(void *unused)
{
    (void)unused;
    step();
}

static void *begin_and_exit(void *unused)
{
    pthread_key_t key;

    begin();
    begin_capture();
    increment(stream, values, COUNT, 0);
    CHECK(cuGraphLaunch(instantiate(end_capture()), stream));
    REQUIRE(pthread_key_create(&key, step_as_thread_ends) == 0);
    REQUIRE(pthread_setspecific(key, &values) == 0);
    pthread_exit(unused);
}

/* The thread that started the recording has a small stack, and does not last. */
static void end_first_thread(void)
{
    pthread_attr_t attributes;

    REQUIRE(pthread_attr_init(&attributes) == 0);
    REQUIRE(pthread_attr_setstacksize(&attributes, SMALL_STACK) == 0);
    run_thread(begin_and_exit, &attributes);
    CHECK(cuCtxSetCurrent(context));
    step();
}

static void keep_errors_pending(void)
{
    CHECK(cuInit(0));
    REQUIRE(!dlopen("/no/such/library.so", RTLD_NOW));
    errno = EDOM;
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    printf("errno %d\n", errno);

    const char *message = dlerror();

    begin();
    printf("%s\n", message ? message : "no message");
    REQUIRE(!dlerror());
}

static void forbid_files(void)
{
    struct rlimit limit;

    REQUIRE(getrlimit(RLIMIT_FSIZE, &limit) == 0);
    CHECK(cuInit(0));
    REQUIRE(setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, limit.rlim_max}) == 0);
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    REQUIRE(setrlimit(RLIMIT_FSIZE, &limit) == 0);
    begin();
}

static void print_what_a_file_gets(int flags)
{
    struct stat status;

    REQUIRE(open("own", O_RDWR | O_CREAT | O_TRUNC | flags, 0600) == STDERR_FILENO);
    begin();
    REQUIRE(fstat(STDERR_FILENO, &status) == 0);
    printf("%ld bytes\n", (long)status.st_size);
}

/* For a start with no standard error. */
static void open_file(void)
{
    print_what_a_file_gets(0);
}

static void replace_stderr(void)
{
    close(STDERR_FILENO);
    print_what_a_file_gets(O_CLOEXEC);
}

static void break_stderr(void)
{
    int ends[2];

    REQUIRE(signal(SIGPIPE, SIG_DFL) != SIG_ERR && pipe(ends) == 0);
    REQUIRE(dup2(ends[1], STDERR_FILENO) == STDERR_FILENO && close(ends[0]) == 0);
    begin();
    print_signal_state();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*act)(void);
    } habits[] = {
        {"fork", fork_during_launches},  {"descriptors", close_descriptors},
        {"folder", change_folder},       {"own-report", name_own_report},
        {"signals", take_signals},       {"exit-in-handler", exit_in_handler},
        {"cancel", cancel_thread},       {"thread-exit", end_first_thread},
        {"errors", keep_errors_pending}, {"no-files", forbid_files},
        {"open-file", open_file},        {"replace-stderr", replace_stderr},
        {"break-stderr", break_stderr},
    };

    for (size_t i = 0; argc == 2 && i < sizeof habits / sizeof *habits; i++)
        if (strcmp(argv[1], habits[i].name) == 0) {
            habits[i].act();
            return 0;
        }
    return 2;
}
