/* tests/standin/driver/arity.h: names the parameters in a list of up to 16 types. */
#pragma once

/* PARAMETERS(int, char *) is (int p2, char *p1), and ARGUMENTS(int, char *) is (p2, p1).
 * FIELDS gives the parameters as the members of a struct. */
#define PARAMETERS(...) (BY_ARITY(PARAMETERS_, __VA_ARGS__)(__VA_ARGS__))
#define FIELDS(...) BY_ARITY(FIELDS_, __VA_ARGS__)(__VA_ARGS__)
#define ARGUMENTS(...) (BY_ARITY(ARGUMENTS_, __VA_ARGS__))

/* clang-format off */
#define BY_ARITY(prefix, ...) PICK_ARITY(prefix, __VA_ARGS__, \
    16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, _)
#define PICK_ARITY(prefix, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, arity, ...) \
    prefix##arity
/* clang-format on */

#define PARAMETERS_1(type) type p1
#define PARAMETERS_2(type, ...) type p2, PARAMETERS_1(__VA_ARGS__)
#define PARAMETERS_3(type, ...) type p3, PARAMETERS_2(__VA_ARGS__)
#define PARAMETERS_4(type, ...) type p4, PARAMETERS_3(__VA_ARGS__)
#define PARAMETERS_5(type, ...) type p5, PARAMETERS_4(__VA_ARGS__)
#define PARAMETERS_6(type, ...) type p6, PARAMETERS_5(__VA_ARGS__)
#define PARAMETERS_7(type, ...) type p7, PARAMETERS_6(__VA_ARGS__)
#define PARAMETERS_8(type, ...) type p8, PARAMETERS_7(__VA_ARGS__)
#define PARAMETERS_9(type, ...) type p9, PARAMETERS_8(__VA_ARGS__)
#define PARAMETERS_10(type, ...) type p10, PARAMETERS_9(__VA_ARGS__)
#define PARAMETERS_11(type, ...) type p11, PARAMETERS_10(__VA_ARGS__)
#define PARAMETERS_12(type, ...) type p12, PARAMETERS_11(__VA_ARGS__)
#define PARAMETERS_13(type, ...) type p13, PARAMETERS_12(__VA_ARGS__)
#define PARAMETERS_14(type, ...) type p14, PARAMETERS_13(__VA_ARGS__)
#define PARAMETERS_15(type, ...) type p15, PARAMETERS_14(__VA_ARGS__)
#define PARAMETERS_16(type, ...) type p16, PARAMETERS_15(__VA_ARGS__)

#define ARGUMENTS_1 p1
#define ARGUMENTS_2 p2, ARGUMENTS_1
#define ARGUMENTS_3 p3, ARGUMENTS_2
#define ARGUMENTS_4 p4, ARGUMENTS_3
#define ARGUMENTS_5 p5, ARGUMENTS_4
#define ARGUMENTS_6 p6, ARGUMENTS_5
#define ARGUMENTS_7 p7, ARGUMENTS_6
#define ARGUMENTS_8 p8, ARGUMENTS_7
#define ARGUMENTS_9 p9, ARGUMENTS_8
#define ARGUMENTS_10 p10, ARGUMENTS_9
#define ARGUMENTS_11 p11, ARGUMENTS_10
#define ARGUMENTS_12 p12, ARGUMENTS_11
#define ARGUMENTS_13 p13, ARGUMENTS_12
#define ARGUMENTS_14 p14, ARGUMENTS_13
#define ARGUMENTS_15 p15, ARGUMENTS_14
#define ARGUMENTS_16 p16, ARGUMENTS_15

#define FIELDS_1(type) type p1;
#define FIELDS_2(type, ...)                                                                        \
    type p2;                                                                                       \
    FIELDS_1(__VA_ARGS__)
#define FIELDS_3(type, ...)                                                                        \
    type p3;                                                                                       \
    FIELDS_2(__VA_ARGS__)
#define FIELDS_4(type, ...)                                                                        \
    type p4;                                                                                       \
    FIELDS_3(__VA_ARGS__)
#define FIELDS_5(type, ...)                                                                        \
    type p5;                                                                                       \
    FIELDS_4(__VA_ARGS__)
#define FIELDS_6(type, ...)                                                                        \
    type p6;                                                                                       \
    FIELDS_5(__VA_ARGS__)
#define FIELDS_7(type, ...)                                                                        \
    type p7;                                                                                       \
    FIELDS_6(__VA_ARGS__)
#define FIELDS_8(type, ...)                                                                        \
    type p8;                                                                                       \
    FIELDS_7(__VA_ARGS__)
#define FIELDS_9(type, ...)                                                                        \
    type p9;                                                                                       \
    FIELDS_8(__VA_ARGS__)
#define FIELDS_10(type, ...)                                                                       \
    type p10;                                                                                      \
    FIELDS_9(__VA_ARGS__)
#define FIELDS_11(type, ...)                                                                       \
    type p11;                                                                                      \
    FIELDS_10(__VA_ARGS__)
#define FIELDS_12(type, ...)                                                                       \
    type p12;                                                                                      \
    FIELDS_11(__VA_ARGS__)
#define FIELDS_13(type, ...)                                                                       \
    type p13;                                                                                      \
    FIELDS_12(__VA_ARGS__)
#define FIELDS_14(type, ...)                                                                       \
    type p14;                                                                                      \
    FIELDS_13(__VA_ARGS__)
#define FIELDS_15(type, ...)                                                                       \
    type p15;                                                                                      \
    FIELDS_14(__VA_ARGS__)
#define FIELDS_16(type, ...)                                                                       \
    type p16;                                                                                      \
    FIELDS_15(__VA_ARGS__)
