/* shim/preload/routing.c: hands out the hooks to programs that look the driver's entries up, by
 * dlsym or by cuGetProcAddress. The driver answers first, and its answer is swapped by address:
 * which version a name means is the driver's business. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>

#include "shim/preload/preload.h"

#define DRIVER_LIBRARY "libcuda.so.1"

/* cuda.h does not declare every per-thread form. */
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define EXPORT(symbol, handler, default_stream, params, args) __typeof__(CUresult params) symbol;
#include "shim/hooks.def"

static const struct {
    const char *name;
    void *address;
} hooks[HOOK_COUNT] = {
#define EXPORT(symbol, handler, default_stream, params, args) {#symbol, (void *)(symbol)},
#include "shim/hooks.def"
    {"cuGetProcAddress", (void *)cuGetProcAddress},
    {"cuGetProcAddress_v2", (void *)cuGetProcAddress_v2},
};

static _Atomic(void *) driver;
_Atomic(void *) driver_entries[HOOK_COUNT];

typedef void *dlsym_function(void *handle, const char *name);

static dlsym_function *libc_dlsym(void)
{
    static _Atomic(dlsym_function *) found;

    if (!found)
        found = (dlsym_function *)dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5");
    return found;
}

void *real_dlsym(void *handle, const char *name)
{
    return libc_dlsym()(handle, name);
}

/* Takes no lock, since it can run inside the loader's: threads that race find the same values.
 * The handle is never closed, so the entries outlive the program's own dlclose. */
__attribute__((cold)) static bool find_driver(int load_flags)
{
    struct programs_errors errors = lookups_begin();
    void *library = dlopen(DRIVER_LIBRARY, RTLD_LAZY | load_flags);

    if (library) {
        for (int hook = 0; hook < HOOK_COUNT; hook++)
            driver_entries[hook] = real_dlsym(library, hooks[hook].name);
        driver = library;
    }
    lookups_end(errors);
    return library != NULL;
}

static bool attach_driver(int load_flags)
{
    return driver || find_driver(load_flags);
}

void *driver_symbol(const char *name)
{
    struct programs_errors errors = lookups_begin();
    void *address = attach_driver(0) ? real_dlsym(driver, name) : NULL;

    lookups_end(errors);
    return address;
}

void *driver_entry(enum hook hook)
{
    return attach_driver(0) ? driver_entries[hook] : NULL;
}

static void *hook_for(void *address)
{
    for (int hook = 0; address && hook < HOOK_COUNT; hook++)
        if (driver_entries[hook] == address)
            return hooks[hook].address;
    return address;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
EXPORTED CUresult cuGetProcAddress_v2(const char *name, void **entry, int version, cuuint64_t flags,
                                      CUdriverProcAddressQueryResult *status)
{
    __typeof__(cuGetProcAddress_v2) *real = driver_entry(HOOK_cuGetProcAddress_v2);
    CUresult result = real ? real(name, entry, version, flags, status) : NO_DRIVER_ENTRY;

    if (result == CUDA_SUCCESS && entry)
        *entry = hook_for(*entry);
    return result;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
EXPORTED CUresult cuGetProcAddress(const char *name, void **entry, int version, cuuint64_t flags)
{
    __typeof__(cuGetProcAddress) *real = driver_entry(HOOK_cuGetProcAddress);
    CUresult result = real ? real(name, entry, version, flags) : NO_DRIVER_ENTRY;

    if (result == CUDA_SUCCESS && entry)
        *entry = hook_for(*entry);
    return result;
}

static void *dlsym_with_hooks(void *handle, const char *name)
{
    /* Ours first, so that dlerror is left as the program's own look-up leaves it. */
    attach_driver(RTLD_NOLOAD);
    return hook_for(real_dlsym(handle, name));
}

__attribute__((used)) static dlsym_function *choose_dlsym(void *handle, const char *name)
{
    bool may_be_driver = name && name[0] == 'c' && name[1] == 'u' && name[2] >= 'A' &&
                         name[2] <= 'Z' && handle != RTLD_DEFAULT && handle != RTLD_NEXT;

    if (name && name[0] == 'c' && name[1] == 'u' && name[2] == 'p')
        cupti_slot_heed_lookup(name);
    return may_be_driver ? dlsym_with_hooks : libc_dlsym();
}

#ifndef __x86_64__
#error "the dlsym hook is written for x86-64"
#endif

/* glibc resolves RTLD_NEXT and RTLD_DEFAULT from the return address, so the hook must jump. */
__asm__(".pushsection .text\n"
        ".global dlsym\n"
        ".type dlsym, @function\n"
        "dlsym:\n"
        "    .cfi_startproc\n"
        "    endbr64\n"
        "    sub $24, %rsp\n"
        "    .cfi_adjust_cfa_offset 24\n"
        "    mov %rdi, (%rsp)\n"
        "    mov %rsi, 8(%rsp)\n"
        "    call choose_dlsym\n"
        "    mov (%rsp), %rdi\n"
        "    mov 8(%rsp), %rsi\n"
        "    add $24, %rsp\n"
        "    .cfi_adjust_cfa_offset -24\n"
        "    jmp *%rax\n"
        "    .cfi_endproc\n"
        ".size dlsym, . - dlsym\n"
        ".popsection\n");
