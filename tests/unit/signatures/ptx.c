#include <criterion/criterion.h>
#include <stdio.h>

#include "report/records.h"
#include "signatures/ptx/analysis.h"

#define POINTERS ".param .u64 a, .param .u64 b"
#define LOAD_BOTH "ld.param.u64 %a, [a]; ld.param.u64 %b, [b];"
#define STRUCT ".param .align 8 .b8 s[24]"

static struct signature *analyse(const char *before, const char *parameters, const char *body)
{
    char *text;

    cr_assert_gt(asprintf(&text,
                          ".version 8.0\n.target sm_80\n.address_size 64\n%s\n"
                          ".visible .entry k(%s) .maxntid 64, 1, 1\n{\n%s\nret;\n}\n",
                          before, parameters, body),
                 0);
    struct ptx_index *index = ptx_index_create(text);
    struct signature *signature = index ? ptx_analyse(index, "k") : NULL;

    ptx_index_free(index);
    return signature;
}

enum aspect { ACCESS, USED, DTYPE };

/* `expected` has an item for each word, or is "lost". */
static void expect(enum aspect aspect, const char *before, const char *parameters, const char *body,
                   const char *expected)
{
    static const char *const accesses[] = {"-", "r", "w", "rw"};
    struct signature *signature = analyse(before, parameters, body);
    char found[256] = " lost";
    char *end = found;

    for (uint32_t i = 0; signature && i < signature->word_count; i++) {
        struct word_use use = signature->words[i].use;

        if (aspect == USED)
            end += sprintf(end, " %02x", use.used);
        else if (aspect == DTYPE)
            end += sprintf(end, " %s", use.dtype ? dtype_names[use.dtype] : "-");
        else
            end += sprintf(end, " %s", accesses[use.access]);
    }
    free(signature);
    cr_expect_str_eq(found + 1, expected, "%s gives '%s', not '%s'", body, found + 1, expected);
}

#define OF_POINTERS(body, expected) expect(ACCESS, "", POINTERS, LOAD_BOTH body, expected)
#define OF_STRUCT(body, expected) expect(ACCESS, "", STRUCT, body, expected)
#define TYPES(body, expected) expect(DTYPE, "", POINTERS, LOAD_BOTH body, expected)

Test(ptx, loads_and_stores_give_the_direction)
{
    OF_POINTERS("", "- -");
    OF_POINTERS("ld.global.nc.L1::no_allocate.v2.u32 {%x, _}, [%a+-8]; st.u32 [%b], %x;", "r w");
    OF_POINTERS("atom.global.add.u32 %x, [%a], 1; red.global.add.u32 [%b], 1;", "rw rw");
    OF_POINTERS("cp.async.cg.shared.global [%r], [%a], 16; cp.async.wait_all;", "r -");
    OF_POINTERS("setp.eq.u64 %p, %a, 0; @!%p st.global.u8 [ %b + 0 ], { 1 };", "- w");
}

Test(ptx, a_pointer_is_followed_through_arithmetic)
{
    static const char *const ways[] = {
        "cvta.to.global.u64 %c, %a;",
        "mad.wide.s32 %c, %i, 4, %a;",
        "sub.s64 %c, %a, %i;",
        "add.s64 %d, %a, 15; and.b64 %c, %d, -16;",
        "shr.u64 %d, %a, 4; shl.b64 %c, %d, 4;",
        "div.u64 %d, %a, %n; mul.lo.u64 %c, %d, %n;",
        "xor.b64 %d, %a, %n; xor.b64 %c, %d, %n;",
        "cvt.rn.f64.u64 %f, %a; cvt.rzi.u64.f64 %c, %f;",
        "mov.b64 {%l, %h}, %a; shfl.sync.idx.b32 %m|%p, %h, 0, 31, -1; mov.b64 %c, {%l, %m};",
        "cvt.u32.u64 %l, %a; cvt.u64.u32 %d, %l; add.s64 %c, %n, %d;",
        "again: mov.u64 %c, %d; mov.u64 %d, %a; @%p bra again;",
    };

    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        char body[256];

        snprintf(body, sizeof body, "%s%s st.global.u32 [%%c], 0;", LOAD_BOTH, ways[i]);
        expect(ACCESS, "", POINTERS, body, "w -");
    }
    OF_POINTERS("selp.b64 %c, %a, %b, %p; st.global.u32 [%c], 0;", "w w");
}

Test(ptx, an_alignment_is_not_the_pointer)
{
    OF_POINTERS("and.b64 %i, %a, 15; add.s64 %c, %b, %i; st.global.u8 [%c], 0;", "- w");
}

Test(ptx, narrow_fields_are_pointers_only_if_they_are_put_together)
{
    OF_STRUCT("ld.param.u64 %a, [s]; ld.param.v2.u32 {%i, %j}, [s+8]; mul.lo.s32 %k, %i, %j;"
              "mad.wide.s32 %c, %k, 4, %a; st.global.u32 [%c], 0;",
              "w - -");
    OF_STRUCT("ld.param.v2.u32 {%l, %h}, [s+8]; mov.b64 %c, {%l, %h}; st.u32 [%c], 0;", "- w -");
    OF_STRUCT("ld.param.u8 %h, [s+21]; cvt.u64.u8 %d, %h; shl.b64 %e, %d, 40;"
              "or.b64 %c, %e, %n; ld.u32 %x, [%c];",
              "- - r");
    OF_STRUCT("ld.param.u32 %h, [s+4]; bfi.b64 %c, %h, %n, 32, 32; ld.u32 %x, [%c];", "r - -");
}

Test(ptx, used_bytes_are_those_that_are_loaded)
{
    expect(USED, "", STRUCT, "ld.param.u8 %x, [s+1]; ld.param.v2.u16 {%y, %z}, [s+20];",
           "02 00 f0");
    expect(USED, "", STRUCT, "mov.b64 %s, s; add.s64 %t, %s, 8; ld.param.u32 %x, [%t+4];",
           "00 f0 00");
}

Test(ptx, an_indexed_parameter_may_be_read_anywhere)
{
    static const char indexed[] = "mov.b64 %s, s; add.s64 %t, %s, %i; ld.param.u64 %c, [%t+16];"
                                  "ld.global.u32 %x, [%c];";

    expect(ACCESS, "", STRUCT ", .param .u64 other", indexed, "r r r -");
    expect(USED, "", STRUCT ", .param .u64 other", indexed, "ff ff ff 00");
    OF_STRUCT("mov.b64 %s, s; next: ld.param.u64 %c, [%s]; st.u32 [%c], 0; add.s64 %s, %s, 8;",
              "w w w");
    OF_POINTERS("selp.b64 %s, a, b, %p; ld.param.u64 %c, [%s]; ld.u32 %x, [%c];", "rw rw");
}

#define DEPOT ".local .align 8 .b8 depot[16]; mov.u64 %l, depot;"

Test(ptx, a_pointer_is_followed_through_local_memory)
{
    OF_POINTERS(DEPOT "st.local.v2.u64 [%l], {%a, %b}; ld.local.u64 %c, [%l+8]; st.u8 [%c], 0;",
                "- w");
    OF_POINTERS(DEPOT "st.local.v2.u64 [%l], {%a, %b}; add.s64 %m, %l, %i;"
                      "ld.local.u64 %c, [%m]; ld.u8 %x, [%c];",
                "r r");
    OF_POINTERS(DEPOT "add.s64 %m, %l, %i; st.local.u64 [%m], %b; ld.local.u64 %c, [%l];"
                      "st.u8 [%c], 0;",
                "- w");
    OF_STRUCT(DEPOT "ld.param.u32 %h, [s+12]; st.local.u32 [%l+4], %h; ld.local.u64 %c, [%l];"
                    "st.u8 [%c], 0;",
              "- w -");
    OF_POINTERS(DEPOT "st.local.u64 [%l], %a; cvta.local.u64 %g, %l; st.shared.u64 [%r], %g;",
                "rw -");
}

#define CALL(name)                                                                                 \
    "{ .param .b64 in; st.param.b64 [in+0], %a; .param .b64 out; call.uni (out), " name ", (in);"  \
    "ld.param.b64 %c, [out]; }"

Test(ptx, a_pointer_is_followed_through_calls)
{
    expect(ACCESS,
           ".func (.param .b64 r) f(.param .b64 p);\n"
           ".func (.param .b64 r) f(.param .b64 p) { ld.param.u64 %b, [p]; ld.u32 %x, [%b];"
           "st.param.b64 [r], %b; mov.u64 %a, %b; " CALL("f") "ret; }",
           POINTERS, LOAD_BOTH CALL("f") "st.u32 [%c], 0;", "rw -");
    expect(ACCESS, "", POINTERS, LOAD_BOTH CALL("vprintf"), "rw -");
}

Test(ptx, what_is_not_followed_may_do_anything_with_a_pointer)
{
    OF_POINTERS("st.shared.u64 [%r], %a;", "rw -");
    OF_POINTERS("st.global.u64 [%b], %a;", "rw w");
    OF_POINTERS("atom.global.cas.b64 %x, [%b], 0, %a;", "rw rw");
    OF_POINTERS("invented.b64 %c, %a;", "rw -");
    OF_STRUCT("ld.param.u32 %x, [s+8]; st.shared.u32 [%r], %x;", "- rw -");
    OF_STRUCT("cvta.param.u64 %s, s; st.shared.u64 [%r], %s;", "rw rw rw");
    expect(USED, "", STRUCT, "cvta.param.u64 %s, s; st.shared.u64 [%r], %s;", "ff ff ff");
}

Test(ptx, what_may_touch_any_memory_leaves_every_word_a_pointer)
{
    OF_POINTERS("invented.global [%n];", "rw rw");
    OF_POINTERS("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
                "[%r], [%a], 64, [%m];",
                "rw rw");
    OF_POINTERS("cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%a, {%i}], [%r];", "rw rw");
    OF_POINTERS("suld.b.1d.b32.trap {%x}, [%a, {%i}];", "rw rw");
    OF_POINTERS(CALL("elsewhere"), "rw rw");
    OF_POINTERS("proto: .callprototype (.param .b64 _) _ (.param .b64 _);" CALL("%b"), "rw rw");
}

Test(ptx, a_pointer_from_memory_may_be_any_argument)
{
    OF_POINTERS("ld.global.u64 %c, [%a]; st.global.u32 [%c], 0;", "rw w");
    OF_POINTERS("ld.global.u64 %c, [%a]; ld.global.u32 %x, [%c];", "r r");
    OF_POINTERS("ld.global.u32 %x, [%a]; st.global.u32 [variable], %x;", "rw -");
    OF_POINTERS("ld.global.v2.u32 {%l, %h}, [%a]; cvt.u64.u32 %d, %l; cvt.u64.u32 %e, %h;"
                "bfi.b64 %c, %e, %d, 32, 32; st.u32 [%c], 0;",
                "rw w");
    OF_POINTERS("ld.global.v2.u32 {%l, %h}, [%a]; cvt.u64.u32 %d, %l; cvt.u64.u32 %e, %h;"
                "shl.b64 %f, %e, 32; or.b64 %c, %f, %d; st.u32 [%c], 0;",
                "rw w");
    /* An index is no pointer. */
    OF_POINTERS("ld.global.u32 %i, [%a]; cvt.u64.u32 %j, %i; add.s64 %c, %b, %j; st.u8 [%c], 0;",
                "r w");
    OF_POINTERS("ld.global.u64 %i, [%a]; shl.b64 %j, %i, 2; add.s64 %c, %b, %j; st.u32 [%c], 0;",
                "r w");
}

Test(ptx, an_inner_name_hides_an_outer_one_until_its_block_ends)
{
    OF_POINTERS("{ .reg .b64 a; mov.b64 a, %b; st.u8 [a], 0; } ld.param.u64 %c, [a];"
                "ld.u8 %x, [%c];",
                "r w");
}

Test(ptx, comments_and_line_information_hide_nothing)
{
    expect(ACCESS, "// .entry k() { }\n/* .entry k() { */ .file 1 \"a{.entry k(\\\"\"", POINTERS,
           LOAD_BOTH ".loc 1 2 3, function_name $L__f+4, inlined_at 1 5 6 st.u8 [%a], 0; // }\n"
                     "/* st.u8 [%b], 0; } */ .pragma \"}\";",
           "w -");
}

Test(ptx, the_type_is_that_of_the_arithmetic)
{
    TYPES("ld.global.b32 %x, [%a]; cvt.rn.bf16.f32 %y, %x; st.global.b16 [%b], %y;",
          "float32 bfloat16");
    TYPES("ld.global.b32 %x, [%a]; mov.b32 {%l, %h}, %x; cvt.f64.f16 %y, %l; st.b64 [%b], %y;",
          "float16 float64");
    TYPES("ld.global.u32 %x, [%a]; mul.wide.s32 %y, %x, 4; ld.u64 %z, [%b]; mul.lo.s64 %w, %z, %y;",
          "int32 int64");
}

Test(ptx, a_type_needs_every_access_to_agree)
{
    TYPES("ld.global.v2.f32 {%x, %y}, [%a]; st.global.v2.f32 [%b], {%x, %y};", "- -");
    TYPES("ld.f32 %x, [%a]; neg.f32 %y, %x; ld.u32 %z, [%a]; st.u32 [%b], %z;", "- -");
    TYPES("ld.f32 %x, [%a]; neg.f32 %y, %x; ld.f64 %z, [%a]; neg.f64 %w, %z;", "- -");
    TYPES("ld.b32 %x, [%a]; shl.b32 %l, %x, 16; add.f32 %y, %x, %l;", "- -");
    TYPES("ld.b16 %x, [%a]; mov.b32 %y, {0, %x}; neg.f32 %z, %y;", "- -");
    TYPES("ld.u8 %x, [%a]; mul.lo.s32 %y, %x, 3; add.s64 %c, %n, 8; st.u64 [%b], %c;", "- -");
    TYPES("ld.f32 %x, [%a]; neg.f32 %y, %x; st.shared.u64 [%r], %a;", "- -");
}

Test(ptx, what_cannot_be_read_gives_no_signature)
{
    static const char *const bodies[] = {
        "ld.param.u64 %c, [a+8];",
        "ld.param.u64 %c, [a;",
        ".reg .v2 .u32 %v;",
        ".invented 3;",
        "#include <other>",
        "mov.u64 a, 0;",
        "{",
        "/*",
        ".local .b8 huge[99999999999];",
    };

    for (size_t i = 0; i < sizeof bodies / sizeof *bodies; i++)
        expect(ACCESS, "", POINTERS, bodies[i], "lost");
    expect(ACCESS, "", ".param .b8 s[40000]", "", "lost");
    expect(ACCESS, ".entry k() { ret; }", POINTERS, "", "lost");
    expect(ACCESS, ".address_size 32", POINTERS, "", "lost");
}

Test(ptx, a_damaged_kernel_costs_its_neighbour_nothing)
{
    expect(ACCESS, ".entry other(.param ?) { ld.param [ ; ~~ }", POINTERS,
           LOAD_BOTH "st.u8 [%b], 0;", "- w");
}

Test(placing, follows_the_layout_and_refuses_another)
{
    struct signature *signature = analyse("", ".param .u32 n, .param .align 4 .b8 s[12]",
                                          "ld.param.u64 %c, [s]; st.u8 [%c], 0;");
    struct word_use uses[4] = {0};

    cr_assert(signature_place(signature, (struct parameter[]){{0, 4}, {4, 12}}, 2, uses));
    cr_expect(uses[0].used == 0xf0 && uses[1].used == 0x0f);
    cr_expect(uses[0].access == MAY_WRITE && uses[1].access == MAY_WRITE);
    cr_expect_not(signature_place(signature, (struct parameter[]){{0, 4}}, 1, uses));
    cr_expect_not(signature_place(signature, (struct parameter[]){{0, 4}, {8, 16}}, 2, uses));
    cr_expect_not(
        signature_place(signature, (struct parameter[]){{0, 4}, {4, 8}, {12, 4}}, 3, uses));
    free(signature);
}

static bool follows_calls(unsigned count)
{
    char *texts[2];
    size_t sizes[2];
    FILE *functions = open_memstream(&texts[0], &sizes[0]);
    FILE *calls = open_memstream(&texts[1], &sizes[1]);

    for (unsigned i = 0; i < count; i++) {
        fprintf(functions, ".func f%u() { ret; }\n", i);
        fprintf(calls, "call f%u;\n", i);
    }
    fclose(functions);
    fclose(calls);
    struct signature *signature = analyse(texts[0], POINTERS, texts[1]);
    bool followed = signature != NULL;

    free(signature);
    free(texts[0]);
    free(texts[1]);
    return followed;
}

Test(ptx, a_kernel_of_more_than_4096_functions_is_not_followed)
{
    cr_expect(follows_calls(4095));
    cr_expect(!follows_calls(4096));
}
