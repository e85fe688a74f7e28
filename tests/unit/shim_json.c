#include <criterion/criterion.h>
#include <stdlib.h>

#include "report/json.h"

#define REPLACEMENT "\xef\xbf\xbd"

static void expect(cJSON *item, const char *expected)
{
    char *line = json_print(item);

    cr_assert_str_eq(line, expected);
    free(line);
}

Test(json, numbers_keep_every_digit)
{
    expect(json_count(UINT64_C(1) << 53), "9007199254740992");
    expect(json_hex(UINT64_MAX), "\"ffffffffffffffff\"");
    expect(json_counts((uint32_t[]){0, UINT32_MAX}, 2), "[0,4294967295]");
}

Test(json, text_stays_on_one_line)
{
    expect(json_text("a\n\"\\\x01"), "\"a\\n\\\"\\\\\\u0001\"");
}

Test(json, utf8_is_kept)
{
    expect(json_text("\xc3\xa9\xe2\x82\xac\xf4\x8f\xbf\xbf"),
           "\"\xc3\xa9\xe2\x82\xac\xf4\x8f\xbf\xbf\"");
}

Test(json, each_byte_that_is_not_utf8_is_replaced)
{
    const char *overlong = "\xc0\x80";
    const char *surrogate = "\xed\xa0\x80";
    const char *too_high = "\xf4\x90\x80\x80";

    cr_assert(!utf8_length(overlong) && !utf8_length(surrogate) && !utf8_length(too_high));
    expect(json_text("x\xff\xe2\x82"), "\"x" REPLACEMENT REPLACEMENT REPLACEMENT "\"");
}

Test(json, a_record_with_a_failed_addition_is_not_printed)
{
    cJSON *record = cJSON_CreateObject();

    json_put(record, "lost", NULL);
    cr_assert_null(json_print(record));
    expect(cJSON_CreateObject(), "{}");
}
