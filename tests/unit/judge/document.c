#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "report/read/document.h"

struct walk {
    enum document_status status;
    size_t stopped_at;
    bool has_records;
    int members;
    int records;
    size_t offsets[4];
};

static void count_record(const cJSON *record, size_t offset, void *closure)
{
    struct walk *walk = closure;

    cr_assert(record && walk->records < 4);
    walk->offsets[walk->records++] = offset;
}

/* On a copy of exactly that length, so that a sanitizer sees a read past it. */
static struct walk walk_start(const char *text, size_t size)
{
    char *copy = strndup(text, size);
    struct walk walk = {0};

    cr_assert(copy);
    struct document document =
        document_walk(copy, size, (struct visitor){count_record, NULL, &walk});

    walk.status = document.status;
    walk.stopped_at = document.stopped_at;
    walk.has_records = document.has_records;
    walk.members = cJSON_GetArraySize(document.header);
    cJSON_Delete(document.header);
    free(copy);
    return walk;
}

static struct walk walk_all(const char *text)
{
    return walk_start(text, strlen(text));
}

Test(document, gives_each_record_its_offset_and_keeps_the_other_members)
{
    struct walk walk = walk_all("{\"a\":1,\"records\":[\n{\"t\":1},\r\n  {}],\"z\":{}}\n");

    cr_assert(walk.status == DOCUMENT_WHOLE && walk.has_records && walk.members == 2);
    cr_assert(walk.records == 2 && walk.offsets[0] == 19 && walk.offsets[1] == 31);
}

Test(document, takes_a_byte_order_mark_and_no_records)
{
    struct walk walk = walk_all("\xef\xbb\xbf { \"records\" : [ ] }");

    cr_assert(walk.status == DOCUMENT_WHOLE && walk.has_records && walk.records == 0);
}

Test(document, only_the_outermost_records_count)
{
    struct walk walk = walk_all("{\"run\":{\"records\":[1]},\"name\":\"\\\"records\\\":[1]\"}");

    cr_assert(walk.status == DOCUMENT_WHOLE && !walk.has_records && walk.records == 0);
}

Test(document, every_prefix_is_cut_and_keeps_its_whole_records)
{
    static const char text[] = "{\"schema\":1,\"records\":[\n"
                               "{\"name\":\"f({lambda()#1})\",\"in\":[{}],\"flag\":true},\n"
                               "{\"name\":\"a \\\"b\\\" {c}\\u00e9\",\"size\":1.5e3}\n]}";
    size_t first_end = (size_t)(strstr(text, "},\n") - text) + 1;
    size_t second_end = (size_t)(strstr(text, "}\n]") - text) + 1;

    for (size_t size = 0; size < strlen(text); size++) {
        struct walk walk = walk_start(text, size);

        cr_assert_eq(walk.status, DOCUMENT_CUT, "after %zu bytes", size);
        cr_assert_eq(walk.records, (size >= first_end) + (size >= second_end));
    }
}

Test(document, a_fault_in_the_middle_is_no_cut)
{
    struct walk walk = walk_all("{\"records\":[{},oops,{\"t\":1}]}");

    cr_assert(walk.status == DOCUMENT_MALFORMED && walk.stopped_at == 15 && walk.records == 1);
    cr_assert_eq(walk_all("{\"records\":[{} {\"t\":1}]}").status, DOCUMENT_MALFORMED);
    cr_assert_eq(walk_all("{\"records\":{\"t\":1}}").status, DOCUMENT_MALFORMED);
}

Test(document, nothing_may_follow_it)
{
    cr_assert_eq(walk_all("{\"records\":[]}\n{\"records\":[]}").status, DOCUMENT_MALFORMED);
}
