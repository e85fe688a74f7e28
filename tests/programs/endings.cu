/* The kernel of endings.c. It does as `*order` says. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the driver's name.
extern "C" __attribute__((device)) void __assertfail(const char *message, const char *file,
                                                     unsigned line, const char *function,
                                                     unsigned long character_size);

enum { GO_ON, ASSERT, STRAY, HANG };

__attribute__((global)) void culprit(float *values, const volatile unsigned *order)
{
    if (*order == ASSERT)
        __assertfail("all is well", "endings.cu", 0, "culprit", 1);
    if (*order == STRAY)
        values[-(1L << 40)] = 0;
    while (*order == HANG)
        continue;
    values[0] += 1;
}
