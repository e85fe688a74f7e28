/* The kernel cache, and the compiler's manners inside a host program. */
#include "bench.h"

#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char folder[] = "/tmp/phaseshim-kernels-XXXXXX";
static volatile sig_atomic_t child_signals;

/* The caller frees the list. */
static glob_t list(const char *pattern)
{
    char path[sizeof folder + 16];
    glob_t found = {0};

    snprintf(path, sizeof path, "%s%s", folder, pattern);
    glob(path, 0, NULL, &found);
    return found;
}

static size_t cached_files(void)
{
    glob_t found = list("/kernels/*");
    size_t count = found.gl_pathc;

    globfree(&found);
    return count;
}

static void remove_matches(const char *pattern)
{
    glob_t found = list(pattern);

    for (size_t i = 0; i < found.gl_pathc; i++)
        remove(found.gl_pathv[i]);
    globfree(&found);
}

static void use_empty_cache(void)
{
    cr_assert(mkdtemp(folder));
    setenv("PHASESHIM_CACHE", folder, 1);
}

static void remove_cache(void)
{
    remove_matches("/kernels/*");
    remove_matches("/kernels");
    rmdir(folder);
}

static void count_child_signal(int number)
{
    (void)number;
    child_signals++;
}

TestSuite(cache, .init = use_empty_cache, .fini = remove_cache);

Test(cache, a_kernel_is_compiled_once)
{
    expect_success(.body = "st.u32 [%buffer], 1;");
    expect_success(.body = "st.u32 [%buffer], 2;");
    setenv("PATH", folder, 1);
    expect_success(.body = "st.u32 [%buffer], 1;");
    expect_word(0, 1);
    cr_expect_eq(cached_files(), 2);
}

Test(cache, the_program_sees_no_child)
{
    signal(SIGCHLD, count_child_signal);
    expect_success(.body = "st.u32 [%buffer], 1;");
    cr_expect_eq(child_signals, 0);
    signal(SIGCHLD, SIG_IGN);
    expect_success(.body = "st.u32 [%buffer], 2;");
}

Test(cache, a_busy_kernel_is_optimised_and_keeps_its_answer)
{
    static const char text[] =
        PTX_HEADER ".entry k(.param .u64 out) { .reg .b32 i, sum; .reg .b64 at; .reg .pred more;"
                   "mov.b32 i, 0; mov.b32 sum, 0; again: add.rn.f32 sum, sum, 1.0; add.u32 i, i, 1;"
                   "setp.lt.u32 more, i, 1000000; @more bra again; ld.param.u64 at, [out]; st.b32 "
                   "[at], sum; }";
    const uint64_t address = BUFFER_ADDRESS;
    const struct ptx_launch launch = {.grid = {1, 1, 1}, .block = {1, 1, 1}, .params = &address};
    struct ptx_kernel *kernel;

    cr_assert_eq(ptx_module_kernel(open_module(text), "k", &kernel), PTX_OK);
    for (int i = 0; i < 1000 && cached_files() < 2; i++) {
        buffer.words[0] = 0;
        cr_assert_eq(ptx_kernel_run(kernel, &launch, &result), PTX_OK);
        expect_word(0, 0x49742400);
    }
    cr_expect_eq(cached_files(), 2);
}
