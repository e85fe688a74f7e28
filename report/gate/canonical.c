#include "report/gate/canonical.h"

#include <stdlib.h>
#include <string.h>

#include "report/gate/members.h"

static int by_key(const void *left, const void *right)
{
    return strcmp((*(cJSON *const *)left)->string, (*(cJSON *const *)right)->string);
}

void sort_keys(cJSON *item)
{
    foreach (child, item)
        sort_keys(child);
    if (!cJSON_IsObject(item))
        return;
    size_t count = (size_t)cJSON_GetArraySize(item);
    cJSON **members = must_alloc(count + 1, sizeof(void *));

    for (size_t i = 0; i < count; i++)
        members[i] = cJSON_DetachItemViaPointer(item, item->child);
    qsort(members, count, sizeof(void *), by_key);
    /* Added as to an array, a member keeps its key. */
    for (size_t i = 0; i < count; i++)
        cJSON_AddItemToArray(item, members[i]);
    free(members);
}

static void spell(FILE *out, const cJSON *item)
{
    if (item->string)
        fprintf(out, "%zu:%s", strlen(item->string), item->string);
    if (cJSON_IsString(item)) {
        fprintf(out, "%zu:%s", strlen(item->valuestring), item->valuestring);
    } else if (cJSON_IsNumber(item)) {
        fprintf(out, "#%.15g;", item->valuedouble);
    } else if (cJSON_IsObject(item) || cJSON_IsArray(item)) {
        fputc(cJSON_IsObject(item) ? '{' : '[', out);
        foreach (child, item)
            spell(out, child);
        fputc('.', out);
    } else {
        fputc(cJSON_IsNull(item) ? 'n' : cJSON_IsTrue(item) ? 't' : 'f', out);
    }
}

void hash_content(const cJSON *item, char hex[SHA256_HEX_SIZE])
{
    cJSON *sorted = copy_of(item);
    struct text_builder builder;
    FILE *out = text_begin(&builder);

    sort_keys(sorted);
    foreach (child, sorted)
        spell(out, child);
    char *text = text_end(&builder);

    sha256_of_bytes(text, strlen(text), hex);
    free(text);
    cJSON_Delete(sorted);
}
