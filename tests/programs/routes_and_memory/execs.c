/* Computes and prints, and then has a second run of itself do the same, started by the call that
 * the argument names. */
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

static void compute(float first)
{
    CUdeviceptr values = new_floats(COUNT, first);

    increment(stream, values, COUNT, 0);
    print_device(values, BYTES);
}

int main(int argc, char **argv)
{
    char *again[] = {argv[0], NULL};
    pid_t child = 0;
    int status;

    start_cuda();
    if (has_word(argv, "after-failing"))
        REQUIRE(execv("/nonexistent", again) == -1 && errno == ENOENT);
    compute((float)argc);
    if (argc == 1)
        return 0;
    if (has_word(argv, "spawn"))
        REQUIRE(posix_spawn(&child, argv[0], NULL, NULL, again, environ) == 0);
    else if (has_word(argv, "fork"))
        child = fork();
    if (child)
        return waitpid(child, &status, 0) != child || status != 0;
    if (has_word(argv, "execl"))
        execl(argv[0], argv[0], NULL);
    else if (has_word(argv, "execle"))
        execle(argv[0], argv[0], NULL, environ);
    else if (has_word(argv, "execlp"))
        execlp("sh", "sh", "-c", "exec \"$0\"", argv[0], NULL);
    else if (has_word(argv, "execvp"))
        execvp("env", (char *[]){"env", argv[0], NULL});
    else if (has_word(argv, "fexecve"))
        fexecve(open(argv[0], O_RDONLY | O_CLOEXEC), again, environ);
    else
        execve(argv[0], again, environ);
    return 1;
}
