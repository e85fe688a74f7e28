#include <criterion/criterion.h>

#include "kernels/dtype.h"
#include "shim/kernel_name.h"

static void expect(const char *name, const uint8_t *expected, uint32_t count)
{
    uint8_t dtypes[8];

    kernel_name_pointer_dtypes(name, dtypes, count);
    cr_assert_arr_eq(dtypes, expected, count, "%s", name);
}

#define EXPECT(name, ...) expect(name, (uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}))

Test(kernel_name, plain_pointers_are_typed)
{
    EXPECT("f(float*, __half const*, c10::BFloat16 const volatile* restrict, long*)", DTYPE_FLOAT32,
           DTYPE_FLOAT16, DTYPE_BFLOAT16, DTYPE_INT64);
}

Test(kernel_name, other_parameters_are_not)
{
    EXPECT("f(float, void*, char*, float**, Box<float*>)", 0, 0, 0, 0, 0);
}

Test(kernel_name, brackets_in_names_and_types_are_skipped)
{
    EXPECT("void (anonymous namespace)::f<g(int, int)::{lambda(float*)#1}>(std::array<char*, 3ul>, "
           "double*, void (*)(int*, int*))",
           0, DTYPE_FLOAT64, 0);
}

Test(kernel_name, a_list_of_another_length_types_nothing)
{
    EXPECT("f(float*, float*)", 0);
    EXPECT("f(float*, float*)", 0, 0, 0);
    EXPECT("triton_kernel", 0);
    EXPECT("", 0);
    EXPECT("float*)", 0);
}

Test(kernel_name, says_whether_there_are_parameters)
{
    cr_assert(kernel_name_has_parameters("f(int)"));
    cr_assert_not(kernel_name_has_parameters("void f<g(int)>()"));
    cr_assert_not(kernel_name_has_parameters("triton_kernel"));
    cr_assert_not(kernel_name_has_parameters(""));
}
