#include "report/picture/column.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void columns_begin(struct column *columns, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        columns[i] = (struct column){0};
        text_begin(&columns[i].text);
    }
}

static void end_run(struct column *column, const char *separator)
{
    if (column->repeats > 1)
        fprintf(column->text.stream, "%s*%" PRIu64 "%s", column->word, column->repeats, separator);
    else if (column->repeats)
        fprintf(column->text.stream, "%s%s", column->word, separator);
    column->repeats = 0;
}

void column_add(struct column *column, const char *format, ...)
{
    char word[COLUMN_WORD_SIZE] = {0};
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(word, sizeof word, format, arguments);
    va_end(arguments);
    if (strcmp(word, column->word) != 0) {
        end_run(column, " ");
        memcpy(column->word, word, sizeof word);
    }
    column->repeats++;
}

void column_add_change(struct column *column, uint64_t number)
{
    column_add(column, "%" PRId64, (int64_t)(number - column->last_number));
    column->last_number = number;
}

void columns_put(cJSON *object, const char *const *keys, struct column *columns, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        end_run(&columns[i], "");
        char *text = text_end(&columns[i].text);

        json_put(object, keys[i], cJSON_CreateString(text));
        free(text);
    }
}
