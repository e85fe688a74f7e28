/* shim/libraries/table.h: the functions that the core takes from other people's libraries.
 *
 * A program may bring its own build of any of them, give one its allocator, or load a newer one
 * later. So the core links none. libphaseshim-deps.so does, and is loaded into a namespace of its
 * own, where the program's symbols cannot reach it and its libraries cannot reach the program. */
#pragma once

#include <locale.h>

#define DEPS_LIBRARY "libphaseshim-deps.so"
#define DEPS_TABLE "phaseshim_deps"

/* None may take or return anything but integers and pointers, or take more than six. */
// clang-format off
#define BORROWED_FUNCTIONS(X)                                                                      \
    X(cJSON_AddItemToArray) X(cJSON_AddItemToObjectCS) X(cJSON_CreateArray)                        \
    X(cJSON_CreateObject) X(cJSON_CreateRaw) X(cJSON_CreateString) X(cJSON_CreateStringReference)  \
    X(cJSON_CreateTrue) X(cJSON_Delete) X(cJSON_GetArraySize) X(cJSON_GetObjectItemCaseSensitive)  \
    X(cJSON_GetStringValue) X(cJSON_IsArray) X(cJSON_IsNumber)                                     \
    X(cJSON_IsObject) X(cJSON_IsString) X(cJSON_IsTrue) X(cJSON_ParseWithOpts)                     \
    X(cJSON_PrintUnformatted)                                                                      \
    X(elf_begin) X(elf_end) X(elf_getdata) X(elf_getshdrstrndx) X(elf_memory) X(elf_nextscn)       \
    X(elf_strptr) X(elf_version) X(gelf_getshdr) X(gelf_getsym)                                    \
    X(LZ4_decompress_safe)                                                                         \
    X(ZSTD_compressCCtx) X(ZSTD_createCCtx) X(ZSTD_createDCtx) X(ZSTD_decompress)                  \
    X(ZSTD_decompressStream) X(ZSTD_freeCCtx) X(ZSTD_freeDCtx) X(ZSTD_getErrorCode)                \
    X(ZSTD_getErrorName) X(ZSTD_isError)                                                           \
    X(inflate) X(inflateEnd) X(inflateInit2_) X(inflateReset)
// clang-format on

#define BORROWED_NAME(name) #name " "
#define BORROWED_NAMES BORROWED_FUNCTIONS(BORROWED_NAME)

struct cJSON_Hooks;

struct borrowed_table {
    const char *names; /* tells the table of another build */
    locale_t (*uselocale)(locale_t locale);
    void (*init_hooks)(struct cJSON_Hooks *hooks);
#define BORROWED_FIELD(name) void *address_of_##name;
    BORROWED_FUNCTIONS(BORROWED_FIELD)
};
