#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "report/input_limits.h"
#include "report/read/alloc.h"
#include "report/read/compact_json.h"
#include "report/read/decode.h"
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
    struct text_window window = {.text = copy, .size = size, .ended = true};
    struct document document = document_read(&window, (struct visitor){count_record, NULL, &walk});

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

static void assert_parsed_as_by_cjson(const char *text, struct compact_json *room)
{
    const char *at = text;
    const char *end = NULL;
    const cJSON *compact = compact_json_parse(room, &at);
    cJSON *expected = cJSON_ParseWithOpts(text, &end, false);
    char *printed[] = {cJSON_Print(compact), cJSON_Print(expected)};

    cr_assert(compact ? expected && at == end && strcmp(printed[0], printed[1]) == 0 : at == text,
              "%.200s", text);
    free(printed[0]);
    free(printed[1]);
    cJSON_Delete(expected);
}

Test(document, the_fast_parser_agrees_with_cjson_or_declines_whatever_byte_is_changed)
{
    static struct compact_json room;
    char text[] = "{\"t\":\"op\",\"in\":[-32,null,0,999999999999999],\"r\":[{\"w\":true},{},[]]}";

    cr_assert(compact_json_parse(&room, &(const char *){text}));
    for (char *at = text; *at; at++) {
        char own = *at;

        for (int byte = 0; byte < 256; byte++) {
            *at = (char)byte;
            assert_parsed_as_by_cjson(text, &room);
        }
        *at = own;
    }
}

Test(document, the_fast_parser_keeps_within_its_room)
{
    static struct compact_json room;
    int longest = sizeof room.strings;

    for (int length = longest - 8; length < longest + 2; length++) {
        char *text = must_format("{\"a\":\"%*s\",\"\":\"\"}", length, "");

        assert_parsed_as_by_cjson(text, &room);
        free(text);
    }
    struct text_builder numbers;

    fputs("{\"a\":[0", text_begin(&numbers));
    for (size_t i = 0; i < sizeof room.nodes / sizeof *room.nodes; i++)
        fputs(",1", numbers.stream);
    fputs("]}", numbers.stream);
    cr_assert_null(compact_json_parse(&room, &(const char *){text_end(&numbers)}));
    free(numbers.text);
}

static struct walk walk_file(const char *text)
{
    int fd = memfd_create("report", 0);
    char *path = must_format("/proc/self/fd/%d", fd);
    struct walk walk = {0};

    cr_assert(write(fd, text, strlen(text)) == (ssize_t)strlen(text));
    struct text_window window = text_window_open(path);
    struct document document = document_read(&window, (struct visitor){count_record, NULL, &walk});

    walk.status = document.status;
    walk.stopped_at = document.stopped_at;
    walk.members = cJSON_GetArraySize(document.header);
    cJSON_Delete(document.header);
    text_window_close(&window);
    close(fd);
    free(path);
    return walk;
}

Test(document, operations_are_counted_before_they_take_memory)
{
    static const char *const records[] = {
        "{\"t\":\"instantiate\",\"graph\":1}",
        "{\"t\":\"graph\",\"graph\":1,\"nodes\":1}",
        "{\"t\":\"node\",\"type\":2,\"kind\":\"memset\",\"regions\":[]}",
        "{\"t\":\"replay\",\"graph\":1,\"step\":1,\"stream\":\"1\"}",
    };
    struct run run = {.op_count = MAX_OPS};
    struct decoder decoder = {.run = &run};

    for (size_t i = 0; i < sizeof records / sizeof *records; i++) {
        cJSON *record = cJSON_Parse(records[i]);

        cr_assert(!decoder.fields.bad);
        decode_record(record, 0, &decoder);
        cJSON_Delete(record);
    }
    cr_assert(decoder.too_many_ops && !run.ops);
    decoder_free(&decoder);
    run_free(&run);
}

Test(document, a_block_of_the_file_may_end_anywhere)
{
    static const char *const rests[] = {
        "\"a\":1.5e+3,\"records\":[\n{\"t\":\"op\",\"n\":12},\n{\"t\":\"\\n\"} ],\"z\":true}\n",
        "\"records\":[{\"t\":1},{\"t\":oops},{\"t\":2}]}",
        "\"records\":[{\"t\":1},{\"t\":\"cut}",
        "\"records\":[]}   {}",
    };

    for (size_t i = 0; i < sizeof rests / sizeof *rests; i++)
        for (int before = 0; before <= (int)strlen(rests[i]); before++) {
            char *text = must_format("{%*s%s", (1 << 16) - 1 - before, "", rests[i]);
            struct walk whole = walk_all(text);
            struct walk pieces = walk_file(text);

            cr_assert(pieces.status == whole.status && pieces.stopped_at == whole.stopped_at &&
                          pieces.members == whole.members && pieces.records == whole.records &&
                          memcmp(pieces.offsets, whole.offsets, sizeof whole.offsets) == 0,
                      "%d bytes into %s", before, rests[i]);
            free(text);
        }
}
