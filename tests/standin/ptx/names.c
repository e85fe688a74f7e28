#include "names.h"

#include <string.h>
#include <xxhash.h>

enum { FIRST_CAPACITY = 64 };

struct name_entry {
    struct name name;
    uint32_t scope;
    void *value;
};

struct name name_of(const char *string)
{
    return (struct name){string, strlen(string)};
}

bool name_is(struct name name, const char *string)
{
    return strncmp(name.characters, string, name.length) == 0 && string[name.length] == '\0';
}

static struct name_entry *find_slot(const struct name_table *table, uint32_t scope,
                                    struct name name)
{
    for (size_t slot = XXH3_64bits_withSeed(name.characters, name.length, scope);; slot++) {
        struct name_entry *entry = &table->entries[slot & (table->capacity - 1)];

        if (!entry->name.characters)
            return entry;
        if (entry->scope == scope && entry->name.length == name.length &&
            memcmp(entry->name.characters, name.characters, name.length) == 0)
            return entry;
    }
}

static void double_capacity(struct name_table *table, struct arena *arena)
{
    struct name_table old = *table;

    table->capacity = old.capacity ? 2 * old.capacity : FIRST_CAPACITY;
    table->entries = arena_allocate(arena, table->capacity * sizeof *table->entries);
    for (size_t i = 0; i < old.capacity; i++) {
        if (old.entries[i].name.characters)
            *find_slot(table, old.entries[i].scope, old.entries[i].name) = old.entries[i];
    }
}

void *names_find(const struct name_table *table, uint32_t scope, struct name name)
{
    return table->count ? find_slot(table, scope, name)->value : NULL;
}

void names_put(struct name_table *table, struct arena *arena, uint32_t scope, struct name name,
               void *value)
{
    if (2 * table->count >= table->capacity)
        double_capacity(table, arena);

    struct name_entry *entry = find_slot(table, scope, name);
    if (!entry->name.characters)
        table->count++;
    *entry = (struct name_entry){name, scope, value};
}
