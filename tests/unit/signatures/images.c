#include <criterion/criterion.h>
#include <glob.h>
#include <lz4.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zstd.h>

#include "signatures/fatbin.h"
#include "signatures/image.h"

#define KERNEL(body)                                                                               \
    ".version 8.0\n.target sm_80\n.address_size 64\n.entry k(.param .u64 a)\n"                     \
    "{ ld.param.u64 %a, [a]; " body " }\n"

static const char reader[] = KERNEL("ld.f32 %x, [%a]; neg.f32 %y, %x;");
static const char writer[] = KERNEL("st.u8 [%a], 0;");

enum { LZ4 = 0x2000, ZSTD = 0x8000, EXACT = 0x100000, FAMILY = 0x200000, OTHER_KIND = 8 };
enum { ENTRY_HEADER = 64, ROOM = 1 << 18 };

static struct {
    unsigned char data[ROOM];
    size_t size;
} fatbin;

static void put(size_t at, uint64_t number, size_t size)
{
    memcpy(fatbin.data + at, &number, size);
}

static void add(unsigned kind, unsigned sm, unsigned flags, const char *text)
{
    size_t at = fatbin.size ? fatbin.size : FATBIN_HEADER_BYTES;
    char *payload = (char *)fatbin.data + at + ENTRY_HEADER;
    size_t size = strlen(text) + 1;
    size_t stored = size;

    if (flags & LZ4)
        stored = (size_t)LZ4_compress_default(text, payload, (int)size, ROOM / 2);
    else if (flags & ZSTD)
        stored = ZSTD_compress(payload, ROOM / 2, text, size, 1);
    else
        memcpy(payload, text, size);
    put(at, kind, 2);
    put(at + 4, ENTRY_HEADER, 4);
    put(at + 8, (stored + 7) / 8 * 8, 8);
    put(at + 16, stored, 4);
    put(at + 28, sm, 4);
    put(at + 40, flags, 8);
    put(at + 56, size, 8);
    fatbin.size = at + ENTRY_HEADER + (stored + 7) / 8 * 8;
    put(0, UINT64_C(0x00100001ba55ed50), 8);
    put(8, fatbin.size - FATBIN_HEADER_BYTES, 8);
}

enum outcome { LOST = -1, TYPES_ONLY = -2, READS = MAY_READ, WRITES = MAY_WRITE };

static int outcome_with(unsigned sm, const char *folder)
{
    struct image image = {.bytes = {fatbin.data, fatbin.size}};
    struct signature *signature = image_signature(&image, sm, "k", folder);
    int outcome = signature ? signature->words[0].use.access : LOST;

    if (signature && signature->source == SIGNATURE_OTHER_PTX) {
        cr_expect(outcome == (MAY_READ | MAY_WRITE) && signature->words[0].use.used == UINT8_MAX);
        outcome = TYPES_ONLY;
    }
    free(signature);
    image_drop_unpacked();
    return outcome;
}

static int outcome_on(unsigned sm)
{
    return outcome_with(sm, NULL);
}

Test(fatbin, the_newest_ptx_that_fits_is_compiled_however_it_is_packed)
{
    add(CODE_PTX, 80, LZ4, reader);
    add(CODE_PTX, 90, ZSTD, writer);
    add(CODE_PTX, 100, 0, reader);
    cr_expect_eq(outcome_on(75), TYPES_ONLY);
    cr_expect_eq(outcome_on(89), READS);
    cr_expect_eq(outcome_on(90), WRITES);
    cr_expect_eq(outcome_on(120), READS);
    cr_expect_eq(outcome_on(0), TYPES_ONLY);
}

Test(fatbin, code_that_would_unpack_to_more_than_512_mib_is_left_packed)
{
    enum { PIECE = 1 << 20, PIECES = 513 };
    char *spaces = memset(malloc(PIECE), ' ', PIECE);
    size_t frame = ZSTD_compress(fatbin.data, ROOM, spaces, PIECE, 1);
    size_t size;

    for (size_t i = 1; i < PIECES; i++)
        memcpy(fatbin.data + i * frame, fatbin.data, frame);
    struct code code = {.kind = CODE_PTX, .packing = PACKING_ZSTD};

    for (size_t pieces = 2; pieces <= PIECES; pieces += PIECES - 2) {
        code.stored = (struct bytes){fatbin.data, pieces * frame};
        code.unpacked_size = pieces * PIECE;
        unsigned char *text = code_unpack(&code, &size);

        cr_expect_eq(text != NULL, pieces < PIECES);
        free(text);
    }
    free(spaces);
}

Test(fatbin, ptx_speaks_only_for_a_cubin_of_its_own_architecture)
{
    add(CODE_CUBIN, 80, 0, "machine code");
    add(CODE_CUBIN, 89, 0, "machine code");
    add(CODE_CUBIN, 90, 0, "machine code");
    add(CODE_PTX, 80, 0, reader);
    cr_expect_eq(outcome_on(86), READS);
    cr_expect_eq(outcome_on(89), TYPES_ONLY);
    cr_expect_eq(outcome_on(90), TYPES_ONLY);
    cr_expect_eq(outcome_on(120), READS);
}

Test(fatbin, a_targets_suffix_is_part_of_its_architecture)
{
    add(CODE_CUBIN, 90, EXACT, "machine code");
    add(CODE_PTX, 90, 0, reader);
    add(CODE_PTX, 100, FAMILY, writer);
    add(CODE_PTX, 120, EXACT, writer);
    cr_expect_eq(outcome_on(90), TYPES_ONLY);
    cr_expect_eq(outcome_on(103), WRITES);
    cr_expect_eq(outcome_on(120), WRITES);
    cr_expect_eq(outcome_on(121), READS);
}

Test(fatbin, a_choice_that_is_the_drivers_is_not_guessed)
{
    add(CODE_PTX, 80, 0, reader);
    add(CODE_PTX, 80, 0, writer);
    add(CODE_PTX, 90, 0, reader);
    cr_expect_eq(outcome_on(80), TYPES_ONLY);
    cr_expect_eq(outcome_on(90), READS);
    add(OTHER_KIND, 90, 0, "some other code");
    cr_expect_eq(outcome_on(90), TYPES_ONLY);
}

Test(fatbin, one_that_is_cut_short_gives_nothing)
{
    add(CODE_PTX, 80, 0, reader);
    add(CODE_CUBIN, 86, 0, "machine code");
    while (--fatbin.size > 0)
        cr_assert_eq(outcome_on(86), LOST, "%zu", fatbin.size);
}

Test(image, the_runtimes_wrapper_is_seen_through)
{
    struct {
        int magic, version;
        const void *data, *more;
    } wrapper = {0x466243b1, 1, fatbin.data, NULL};

    add(CODE_PTX, 80, 0, reader);
    cr_expect_eq(image_unwrap((struct bytes){(void *)&wrapper, sizeof wrapper}), fatbin.data);
    cr_expect_null(image_unwrap((struct bytes){fatbin.data, fatbin.size}));
    cr_expect_eq(image_size((struct bytes){fatbin.data, IMAGE_HEAD_BYTES}), fatbin.size);
}

Test(image, text_ends_at_its_nul)
{
    cr_expect_gt(image_size((struct bytes){(const void *)reader, 20}), 20);
    cr_expect_eq(image_size((struct bytes){(const void *)reader, sizeof reader}), strlen(reader));
}

static char root[] = "/tmp/phaseshim-test-XXXXXX";
static char folder[sizeof root + 16];

static void make_folder(void)
{
    cr_assert(mkdtemp(root));
    snprintf(folder, sizeof folder, "%s/not/yet", root);
}

static size_t list_files(glob_t *files)
{
    char pattern[sizeof folder + 2];

    snprintf(pattern, sizeof pattern, "%s/*", folder);
    return glob(pattern, 0, NULL, files) == 0 ? files->gl_pathc : 0;
}

static size_t count_files(void)
{
    glob_t files = {0};
    size_t count = list_files(&files);

    globfree(&files);
    return count;
}

static void remove_folder(void)
{
    glob_t files = {0};

    for (size_t left = list_files(&files); left > 0; left--)
        unlink(files.gl_pathv[left - 1]);
    globfree(&files);
    for (; strlen(folder) >= strlen(root); *strrchr(folder, '/') = '\0')
        rmdir(folder);
}

TestSuite(cache, .init = make_folder, .fini = remove_folder);

static void make_large(const char *kernel)
{
    char *text;

    cr_assert_gt(asprintf(&text, "%s%*s", kernel, 100000, ""), 0);
    memset(&fatbin, 0, sizeof fatbin);
    add(CODE_PTX, 80, LZ4, text);
    free(text);
}

Test(cache, is_by_content_and_architecture)
{
    add(CODE_PTX, 80, 0, reader);
    cr_expect_eq(outcome_with(80, folder), READS);
    cr_expect_eq(count_files(), 0, "a small module is not worth a file");
    make_large(reader);
    cr_expect_eq(outcome_with(80, folder), READS);
    cr_expect_eq(outcome_with(86, folder), READS);
    cr_expect_eq(count_files(), 1);
    cr_expect_eq(outcome_with(75, folder), TYPES_ONLY);
    make_large(writer);
    cr_expect_eq(outcome_with(80, folder), WRITES);
    cr_expect_eq(count_files(), 3);
}

Test(cache, is_believed_before_the_ptx_is_read)
{
    make_large(reader);

    struct image image = {.bytes = {fatbin.data, fatbin.size}};
    struct signature *signature = image_signature(&image, 80, "k", folder);

    signature->words[0].use.access = MAY_WRITE;
    disk_cache_write(folder, cache_key_add(image.key, "k", 1), signature);
    cr_expect_eq(outcome_with(80, folder), WRITES);
    free(signature);
}

Test(cache, a_damaged_file_is_a_miss_and_is_replaced)
{
    glob_t files = {0};
    unsigned char good[64];

    make_large(reader);
    outcome_with(80, folder);
    cr_assert_eq(list_files(&files), 1);

    FILE *file = fopen(files.gl_pathv[0], "rb");
    size_t size = fread(good, 1, sizeof good, file);

    fclose(file);
    for (size_t damage = 0; damage < 2 * size; damage++) {
        struct stat status;

        file = fopen(files.gl_pathv[0], "wb");
        for (size_t at = 0; at < size && at + size != damage; at++)
            fputc(good[at] ^ (at == damage ? 3 : 0), file);
        fclose(file);
        cr_expect_eq(outcome_with(80, folder), READS, "%zu", damage);
        cr_expect(stat(files.gl_pathv[0], &status) == 0 && (size_t)status.st_size == size);
    }
    globfree(&files);
}

Test(cache, a_folder_that_cannot_be_made_costs_nothing)
{
    make_large(reader);
    cr_expect_eq(outcome_with(80, "/dev/null/cache"), READS);
}

static bool rewrites_and_always_finds(const struct signature *signature)
{
    struct cache_key key = {1, 2};

    for (int round = 0; round < 50; round++) {
        disk_cache_write(folder, key, signature);

        struct signature *found = disk_cache_read(folder, key);

        if (!found)
            return false;
        free(found);
    }
    return true;
}

Test(cache, processes_never_see_each_others_half_written_files)
{
    enum { PROCESSES = 4 };
    struct signature *signature = signature_create(SIGNATURE_PTX, 4000);
    int status;

    for (int i = 0; i < PROCESSES; i++)
        if (fork() == 0)
            _exit(!rewrites_and_always_finds(signature));
    for (int i = 0; i < PROCESSES; i++)
        cr_expect(wait(&status) > 0 && status == 0);
    cr_expect_eq(count_files(), 1);
    free(signature);
}
