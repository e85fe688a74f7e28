#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "shim/settings.h"

static char problem[600];

static bool accepts(const char *name, const char *value)
{
    clearenv();
    setenv(name, value, true);
    bool accepted = settings_read(&settings, problem, sizeof problem);

    cr_assert(accepted || strstr(problem, name));
    return accepted;
}

Test(settings, an_empty_variable_gives_the_default)
{
    cr_assert(accepts("PHASESHIM_OUTPUT", ""));
    cr_assert_str_eq(settings.output, "phaseshim-%p.json");
    cr_assert(settings.level == LEVEL_VALUES && settings.every == 1 && settings.adapter);
    cr_assert(settings.first_step == 1 && settings.last_step == UINT64_MAX && !settings.kernels);
}

Test(settings, sizes_take_binary_units)
{
    const char *spellings[] = {"2097152", "2097152B", "2048k", "2M", "2MB", "2MiB", "2mib"};

    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++)
        cr_assert(accepts("PHASESHIM_RING", spellings[i]) && settings.ring_bytes == 2 << 20);
}

Test(settings, a_bad_size_is_refused_and_leaves_the_default)
{
    const char *bad[] = {"M",   "-1G", " 1G",          "1.5G", "1X",
                         "1GG", "63K", "99999999999T", "1e9",  "18446744073709551616"};

    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        cr_assert_not(accepts("PHASESHIM_DISK", bad[i]), "%s", bad[i]);
        cr_assert_eq(settings.disk_bytes, UINT64_C(4) << 30);
    }
}

Test(settings, windows_of_steps)
{
    const char *bad[] = {"0", "-3", "3-2", "1-2-3", "1,2", "a", "3-x"};

    cr_assert(accepts("PHASESHIM_STEPS", "7") && settings.last_step == 7);
    cr_assert(accepts("PHASESHIM_STEPS", "7-9") && settings.last_step == 9);
    cr_assert(accepts("PHASESHIM_STEPS", "7-") && settings.last_step == UINT64_MAX);
    cr_assert_eq(settings.first_step, 7);
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        cr_assert_not(accepts("PHASESHIM_STEPS", bad[i]), "%s", bad[i]);
}

Test(settings, every_is_a_whole_number_from_one)
{
    cr_assert(accepts("PHASESHIM_EVERY", "12") && settings.every == 12);
    cr_assert(!accepts("PHASESHIM_EVERY", "0") && settings.every == 1);
    cr_assert(!accepts("PHASESHIM_EVERY", "2x") && !accepts("PHASESHIM_EVERY", "+2"));
}

Test(settings, selected_kernels_keep_values_of_any_probed_size)
{
    cr_assert(accepts("PHASESHIM_KERNELS", "*softmax*"));
    cr_assert_eq(settings.values_bytes, settings.digest_bytes);
}

Test(globs, any_alternative_must_match_the_whole_name)
{
    cr_assert(globs_match("gemm|*softmax*", "void softmax<float>(float*)"));
    cr_assert(globs_match("gemm|*softmax*", "gemm"));
    cr_assert_not(globs_match("gemm|softmax|", "sgemm"));
}
