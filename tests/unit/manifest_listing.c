#include <criterion/criterion.h>
#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "manifest/listing.h"
#include "manifest/sha256.h"

/* From FIPS 180-2. */
#define HASH_OF_ABC "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
#define HASH_OF_A_MILLION_A "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0"

static char scratch[] = "/tmp/listing-XXXXXX";
static char heard[4 * LISTING_PROBLEM_SIZE];

static void write_file(const char *path, const char *text, unsigned repeats)
{
    FILE *file = fopen(path, "w");

    cr_assert(file);
    while (repeats--)
        fputs(text, file);
    fclose(file);
}

static void set_up(void)
{
    cr_assert(mkdtemp(scratch) && !chdir(scratch) && !mkdir("in", 0700) && !mkdir("in/sub", 0700));
    write_file("outside", "abc", 1);
    write_file("in/list", "", 1);
    write_file("in/sub/a", "abc", 1);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void tear_down(void)
{
    nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

TestSuite(listing, .init = set_up, .fini = tear_down);

static void hear(void *listener, const char *problem)
{
    fprintf(listener, "%s;", problem);
}

/* The complaints about a list of sub/a and, unless it is NULL, `other`. */
static const char *check(const char *other)
{
    struct listed_file files[] = {{"sub/a", HASH_OF_ABC}, {other, HASH_OF_ABC}};
    FILE *listener = fmemopen(memset(heard, 0, sizeof heard), sizeof heard, "w");
    size_t count =
        listing_check(&(struct listing){"in", files, other ? 2 : 1, "list"}, hear, listener);

    fclose(listener);
    cr_assert_eq(count == 0, !heard[0]);
    return heard;
}

Test(listing, hashes_are_those_of_the_standard)
{
    char hex[SHA256_HEX_SIZE];

    write_file("long", "a", 1000000);
    cr_assert_eq(sha256_of_file("long", hex), 0);
    cr_assert_str_eq(hex, HASH_OF_A_MILLION_A);
    cr_assert_eq(sha256_of_file("absent", hex), -ENOENT);
    cr_assert(is_sha256(HASH_OF_ABC) && !is_sha256("ba78") && !is_sha256(HASH_OF_ABC "0"));
}

Test(listing, names_changed_missing_and_extra_files)
{
    cr_assert_str_eq(check(NULL), "");
    cr_assert_str_eq(check("sub/b"), "sub/b is missing;");
    write_file("in/sub/list", "", 1);
    cr_assert_str_eq(check(NULL), "sub/list is extra: the list does not have it;");
    write_file("in/sub/list", "a", 1000000);
    cr_assert_str_eq(check("sub/list"), "sub/list has changed: its SHA-256 is " HASH_OF_A_MILLION_A
                                        ", and " HASH_OF_ABC " is listed;");
}

Test(listing, refuses_paths_that_leave_the_folder)
{
    char *absolute = realpath("outside", NULL);

    cr_assert(strstr(check("../outside"), "../outside has \"..\""));
    cr_assert(strstr(check("sub/../../outside"), "has \"..\""));
    cr_assert(strstr(check(absolute), "is absolute"));
    cr_assert(strstr(check("sub//a"), "is not a plain relative path"));
    cr_assert(strstr(check(""), "is not a plain relative path"));
    cr_assert_str_eq(check("..b"), "..b is missing;");
    free(absolute);
}

Test(listing, follows_no_link_and_opens_no_fifo)
{
    cr_assert(!symlink("../outside", "in/b"));
    cr_assert_str_eq(check("b"), "b is a symbolic link, which may leave its folder;");
    cr_assert(!unlink("in/b") && !symlink("..", "in/b"));
    cr_assert_str_eq(check("b/outside"),
                     "b/outside goes through a symbolic link, which may leave its folder;");
    cr_assert_str_eq(check(NULL), "b is extra: the list does not have it;");
    cr_assert(!unlink("in/b") && !mkfifo("in/b", 0600));
    cr_assert_str_eq(check("b"), "b is not a regular file;");
}

Test(listing, reads_only_a_file_that_has_its_hash)
{
    char problem[LISTING_PROBLEM_SIZE];
    size_t size;
    char *bytes = listing_read("in", (struct listed_file){"sub/a", HASH_OF_ABC}, &size, problem);

    cr_assert_str_eq(bytes, "abc");
    cr_assert_eq(size, 3);
    free(bytes);
    cr_assert_null(listing_read("in", (struct listed_file){"list", HASH_OF_ABC}, &size, problem));
    cr_assert(strstr(problem, "list has changed"));
}
