#include "exports.h"

#include "arity.h"
#include "gate.h"
#include "handlers.h"
#include "settings.h"
#include "support.h"
#include "tap.h"

#include <cudaTypedefs.h>

/* cuda.h renames functions by macro, so an export is called export_<symbol> in C, and gets its
 * public name from an assembler label. */
#define DECLARE_EXPORT(function, symbol, parameters)                                               \
    __attribute__((visibility("default"))) CUresult function parameters __asm__(symbol)

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and parameter lists. */
#define DEFINE_EXPORT(function, name, symbol, version, per_thread, needs, type, parameters,        \
                      fields, handler, arguments)                                                  \
    DECLARE_EXPORT(function, symbol, parameters);                                                  \
    _Static_assert(_Generic(&function, type : 1, default : 0),                                     \
                   symbol " differs from its typedef");                                            \
    CUresult function parameters                                                                   \
    {                                                                                              \
        static const struct entry entry = {name, symbol, version, per_thread, NULL};               \
        const struct {                                                                             \
            fields                                                                                 \
        } params = {LIST arguments};                                                               \
        struct tapped_call call = tap_call_begins(symbol, &params, sizeof params);                 \
        CUresult result = gate_enter(&entry, needs);                                               \
        if (result == CUDA_SUCCESS)                                                                \
            result = gate_leave(needs, handler arguments);                                         \
        return tap_call_ends(&call, result);                                                       \
    }
#define LIST(...) __VA_ARGS__
/* NOLINTEND(bugprone-macro-parentheses) */

#define ENTRY(name, suffix, version, needs, ...)                                                   \
    DEFINE_EXPORT(export_##name##suffix, #name, #name #suffix, version, false, needs,              \
                  PFN_##name##_v##version, PARAMETERS(__VA_ARGS__), FIELDS(__VA_ARGS__),           \
                  on_##name##suffix, ARGUMENTS(__VA_ARGS__))
#define STREAM_ENTRY(name, suffix, version, twin, twin_version, needs, ...)                        \
    DEFINE_EXPORT(export_##name##suffix, #name, #name #suffix, version, false, needs,              \
                  PFN_##name##_v##version, PARAMETERS(__VA_ARGS__), FIELDS(__VA_ARGS__),           \
                  on_##name##suffix, ARGUMENTS(__VA_ARGS__))                                       \
    DEFINE_EXPORT(export_##name##suffix##twin, #name, #name #suffix #twin, twin_version, true,     \
                  needs, PFN_##name##_v##twin_version##twin, PARAMETERS(__VA_ARGS__),              \
                  FIELDS(__VA_ARGS__), on_##name##suffix, ARGUMENTS(__VA_ARGS__))
#define BARE_ENTRY(name, suffix, version, needs)                                                   \
    DEFINE_EXPORT(export_##name##suffix, #name, #name #suffix, version, false, needs,              \
                  PFN_##name##_v##version, (void), , on_##name##suffix, ())
#define STUB(name, suffix, version)                                                                \
    DECLARE_EXPORT(export_##name##suffix, #name #suffix, (void));                                  \
    CUresult export_##name##suffix(void)                                                           \
    {                                                                                              \
        stop("%s is not implemented", #name #suffix);                                              \
    }
#include "entries.def"

#define ROW(function, name, symbol, version, per_thread)                                           \
    {name, symbol, version, per_thread, (void (*)(void))(function)},
#define STUB(name, suffix, version) ROW(export_##name##suffix, #name, #name #suffix, version, false)
#define ENTRY(name, suffix, version, ...)                                                          \
    ROW(export_##name##suffix, #name, #name #suffix, version, false)
#define BARE_ENTRY(name, suffix, version, needs)                                                   \
    ROW(export_##name##suffix, #name, #name #suffix, version, false)
#define STREAM_ENTRY(name, suffix, version, twin, twin_version, ...)                               \
    ROW(export_##name##suffix, #name, #name #suffix, version, false)                               \
    ROW(export_##name##suffix##twin, #name, #name #suffix #twin, twin_version, true)
static const struct entry entries[] = {
#include "entries.def"
};

bool exports_know(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        if (strcmp(entries[i].name, name) == 0 || strcmp(entries[i].symbol, name) == 0)
            return true;
    return false;
}

/* The newest form of `name` that a driver of `version` has, or NULL. */
static const struct entry *newest_form(const char *name, int version, bool per_thread_stream)
{
    const struct entry *newest = NULL;

    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        const struct entry *entry = &entries[i];

        if (entry->first_version <= version && entry->per_thread_stream == per_thread_stream &&
            strcmp(entry->name, name) == 0 &&
            (!newest || entry->first_version > newest->first_version))
            newest = entry;
    }
    return newest;
}

CUresult on_cuGetProcAddress_v2(const char *name, void **address, int version, cuuint64_t flags,
                                CUdriverProcAddressQueryResult *status)
{
    const cuuint64_t known_flags =
        CU_GET_PROC_ADDRESS_LEGACY_STREAM | CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    int own_version = settings()->driver_version;

    if (!name || !address || version > own_version || (flags & ~known_flags))
        return CUDA_ERROR_INVALID_VALUE;

    bool twin = (flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) &&
                newest_form(name, own_version, true);
    const struct entry *entry = newest_form(name, version, twin);

    *address = entry ? (void *)entry->address : NULL;
    if (!status)
        return CUDA_SUCCESS;
    if (entry)
        *status = CU_GET_PROC_ADDRESS_SUCCESS;
    else if (newest_form(name, own_version, twin))
        *status = CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
    else
        *status = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}

CUresult on_cuGetProcAddress(const char *name, void **address, int version, cuuint64_t flags)
{
    void *found = NULL;

    if (!address)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(on_cuGetProcAddress_v2(name, &found, version, flags, NULL));
    if (!found)
        return CUDA_ERROR_NOT_FOUND;
    *address = found;
    return CUDA_SUCCESS;
}
