/* Fatbins, cubins, version limits, signatures and malformed PTX. */
#include "bench.h"

#include <criterion/redirect.h>
#include <elf.h>
#include <lz4.h>
#include <string.h>
#include <zstd.h>

enum { PTX_ENTRY = 1, CUBIN_ENTRY = 2, LZ4 = 0x2000, ZSTD = 0x8000, PAYLOAD_BYTES = 512 };
enum { FATBIN_HEADER_BYTES = 16, ENTRY_HEADER_BYTES = 64 };

static const char module_text[] = PTX_HEADER "// a brace in a comment: {\n"
                                             ".global .u32 counter = 7;\n"
                                             ".entry other() { { ret; } /* } */ }\n"
                                             ".entry k(.param .u64 a, .param .u64 b,"
                                             ".param .align 64 .b8 c[64]) .maxntid 16, 4, 1\n"
                                             "{ .shared .b32 s[5]; st.shared.u32 [s], 0; }\n";

static uint8_t image[4096];

static void put(size_t offset, uint64_t value, size_t size)
{
    memcpy(image + offset, &value, size);
}

/* Appends to the fatbin in `image`, with ISA 8.7. */
static void add_entry(int kind, int sm, int flags)
{
    static size_t entries_size;
    size_t entry = FATBIN_HEADER_BYTES + entries_size;
    char *payload = (char *)image + entry + ENTRY_HEADER_BYTES;
    size_t size = sizeof module_text;

    if (flags == LZ4)
        size = (size_t)LZ4_compress_default(module_text, payload, (int)size, PAYLOAD_BYTES);
    else if (flags == ZSTD)
        size = ZSTD_compress(payload, PAYLOAD_BYTES, module_text, size, 1);
    else
        memcpy(payload, module_text, size);
    entries_size += ENTRY_HEADER_BYTES + PAYLOAD_BYTES;
    put(0, 0x00100001ba55ed50, 8);
    put(8, entries_size, 8);
    put(entry, (uint64_t)kind, 2);
    put(entry + 4, ENTRY_HEADER_BYTES, 4);
    put(entry + 8, PAYLOAD_BYTES, 8);
    put(entry + 16, size, 4);
    put(entry + 24, 0x00080007, 4);
    put(entry + 28, (uint64_t)sm, 4);
    put(entry + 40, (uint64_t)flags, 8);
    put(entry + 56, sizeof module_text, 8);
}

static void make_cubin(int sm, const char *section_name)
{
    enum { NAMES_AT = 512, TEXT_AT = 1024 };
    Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, [EI_ABIVERSION] = 8},
        .e_machine = 190,
        .e_flags = (uint32_t)sm << 8,
        .e_shoff = sizeof header,
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = 2,
    };
    Elf64_Shdr sections[] = {
        {.sh_type = SHT_STRTAB, .sh_offset = NAMES_AT, .sh_size = 64},
        {.sh_name = 1,
         .sh_type = SHT_PROGBITS,
         .sh_offset = TEXT_AT,
         .sh_size = sizeof module_text},
    };

    memcpy(image, &header, sizeof header);
    memcpy(image + sizeof header, sections, sizeof sections);
    memcpy(image + NAMES_AT + 1, section_name, strlen(section_name) + 1);
    for (size_t i = 0; i < sizeof module_text; i++)
        image[TEXT_AT + i] = module_text[i] == '\n' ? 0 : (uint8_t)module_text[i];
}

static enum ptx_status find_kernel(const void *bytes)
{
    struct ptx_module *module;
    struct ptx_kernel *kernel;
    enum ptx_status status = ptx_module_open(bytes, true, &device, &module);

    if (status != PTX_OK)
        return status;
    status = ptx_module_kernel(module, "k", &kernel);
    ptx_module_close(module);
    return status;
}

TestSuite(images, .init = cr_redirect_stderr);

Test(images, zstd_behind_a_wrapper)
{
    const uint64_t wrapper[] = {0x1466243b1, (uintptr_t)image, 0};

    add_entry(PTX_ENTRY, 120, ZSTD);
    cr_expect_eq(find_kernel(wrapper), PTX_OK);
}

Test(images, an_image_that_is_not_preserved_is_copied)
{
    struct ptx_kernel *kernel;

    add_entry(PTX_ENTRY, 120, LZ4);

    struct ptx_module *module = open_module(image);
    memset(image, 0, sizeof image);
    cr_expect_eq(ptx_module_kernel(module, "k", &kernel), PTX_OK);
}

Test(images, ptx_for_a_newer_gpu_is_passed_over)
{
    add_entry(PTX_ENTRY, 130, 0);
    cr_expect_eq(find_kernel(image), PTX_NO_CODE_FOR_GPU);
    add_entry(PTX_ENTRY, 120, 0);
    cr_expect_eq(find_kernel(image), PTX_OK);
}

Test(images, newer_ptx_needs_machine_code_beside_it)
{
    device.max_isa = 84;
    cr_expect_eq(find_kernel(module_text), PTX_UNSUPPORTED_VERSION);
    add_entry(PTX_ENTRY, 120, 0);
    add_entry(CUBIN_ENTRY, 90, 0);
    cr_expect_eq(find_kernel(image), PTX_UNSUPPORTED_VERSION);
    add_entry(CUBIN_ENTRY, 120, 0);
    cr_expect_eq(find_kernel(image), PTX_OK);
}

Test(images, a_cubin_runs_by_the_ptx_that_it_carries)
{
    make_cubin(120, ".nv_debug_ptx_txt");
    cr_expect_eq(find_kernel(image), PTX_OK);
    make_cubin(90, ".nv_debug_ptx_txt");
    cr_expect_eq(find_kernel(image), PTX_NO_CODE_FOR_GPU);
    make_cubin(120, ".text.k");
    cr_expect_eq(find_kernel(image), PTX_NO_CODE_FOR_GPU);
}

Test(images, damaged_images)
{
    cr_expect_eq(find_kernel(NULL), PTX_INVALID_IMAGE);
    cr_expect_eq(find_kernel(""), PTX_INVALID_IMAGE);
    cr_expect_eq(find_kernel("not an image"), PTX_INVALID_IMAGE);
    add_entry(PTX_ENTRY, 120, ZSTD);
    put(FATBIN_HEADER_BYTES + ENTRY_HEADER_BYTES, 0, 4);
    cr_expect_eq(find_kernel(image), PTX_INVALID_IMAGE);
    put(FATBIN_HEADER_BYTES + 8, UINT64_MAX, 8);
    cr_expect_eq(find_kernel(image), PTX_INVALID_IMAGE);
}

Test(images, malformed_ptx)
{
    static const char *const texts[] = {
        ".version 6.3\n.target sm_120\n.address_size 64\n.entry k() {}",
        ".version 8.7\n.target sm_121\n.address_size 64\n.entry k() {}",
        ".version 8.7\n.target sm_90a\n.address_size 64\n.entry k() {}",
        PTX_HEADER ".entry k() { bra nowhere; }",
        PTX_HEADER ".entry k() { ret }",
        PTX_HEADER ".entry k(.param .b8 large[32765]) {}",
        PTX_HEADER ".entry k() { .shared .b8 s[49153]; st.shared.u8 [s], 0; }",
    };

    for (size_t i = 0; i < COUNT(texts); i++)
        cr_expect_eq(find_kernel(texts[i]), PTX_INVALID_PTX, "%s", texts[i]);
}

Test(images, no_truncated_module_loads)
{
    for (size_t length = 0; module_text[length + 1] != '\0'; length++) {
        memcpy(image, module_text, length);
        cr_expect_neq(find_kernel(image), PTX_OK, "at length %zu", length);
    }
}

Test(images, lookups)
{
    struct ptx_module *module = open_module(module_text);
    struct ptx_kernel *kernel;
    struct ptx_kernel *again;
    struct ptx_span span;

    cr_assert_eq(ptx_module_kernel(module, "k", &kernel), PTX_OK);
    cr_assert_eq(ptx_module_kernel(module, "k", &again), PTX_OK);
    cr_expect_eq(kernel, again);
    cr_expect_eq(ptx_kernel_signature(kernel)->static_shared_bytes, 20);
    cr_expect_eq(ptx_kernel_signature(kernel)->max_threads_per_block, 64);
    cr_expect_eq(ptx_module_kernel(module, "counter", &kernel), PTX_NOT_FOUND);
    cr_expect_eq(ptx_module_global(module, "k", &span), PTX_NOT_FOUND);
    cr_assert_eq(ptx_module_global(module, "counter", &span), PTX_OK);
    cr_expect_eq(span.size, 4);
    cr_expect_eq(*(uint32_t *)span.host, 7);
}

Test(images, parameter_offsets_depend_on_the_gpu)
{
    static const char text[] = ".version 6.3\n.target sm_75\n.address_size 64\n"
                               ".entry k(.param .u64 .ptr .align 256 a, .param .u64 b,"
                               ".param .align 64 .b8 c[64]) {}";
    static const int offsets[][2] = {{75, 0x20}, {90, 0x30}, {120, 0x40}};

    for (size_t i = 0; i < COUNT(offsets); i++) {
        struct ptx_kernel *kernel;

        device.sm = offsets[i][0];
        cr_assert_eq(ptx_module_kernel(open_module(text), "k", &kernel), PTX_OK);
        cr_expect_eq(ptx_kernel_signature(kernel)->params[2].offset, (uint32_t)offsets[i][1]);
    }
}
