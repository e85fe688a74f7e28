/* Starts one of NVIDIA's libraries, and prints the result and then each driver entry whose address
 * that library holds, however it came by it. The arguments are the library and a function of it
 * that takes one pointer; the build with STATIC_RUNTIME has the runtime inside, and takes none. */
#include <link.h>
#include <stdbool.h>
#include <stdint.h>

#include "symbols.h"

#ifdef STATIC_RUNTIME
#include <cuda_runtime_api.h>
#endif

struct span {
    uintptr_t begin;
    uintptr_t end;
};

static struct span driver_code[8];
static size_t span_count;

static bool is_driver_or_shim(const struct dl_phdr_info *library)
{
    return strstr(library->dlpi_name, "/libcuda.so") || strstr(library->dlpi_name, "/libphaseshim");
}

static struct span span_of(const struct dl_phdr_info *library, const ElfW(Phdr) * segment)
{
    uintptr_t begin = library->dlpi_addr + segment->p_vaddr;

    return (struct span){begin, begin + segment->p_memsz};
}

static int find_driver_code(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (int i = 0; is_driver_or_shim(library) && i < library->dlpi_phnum; i++)
        if ((library->dlpi_phdr[i].p_flags & PF_X) &&
            span_count < sizeof driver_code / sizeof *driver_code)
            driver_code[span_count++] = span_of(library, &library->dlpi_phdr[i]);
    return 0;
}

__attribute__((no_sanitize_address)) static void print_entries_in(struct span data)
{
    for (uintptr_t at = (data.begin + 7) / 8 * 8; at + 8 <= data.end; at += 8) {
        uintptr_t word = *(const uintptr_t *)at;

        for (size_t i = 0; i < span_count; i++)
            if (word >= driver_code[i].begin && word < driver_code[i].end &&
                strstr(export_at((void *)word), ":cu"))
                puts(export_at((void *)word));
    }
}

static int print_entries(struct dl_phdr_info *library, size_t size, void *wanted)
{
    (void)size;
    for (int i = 0; strcmp(library->dlpi_name, wanted) == 0 && i < library->dlpi_phnum; i++)
        if (library->dlpi_phdr[i].p_type == PT_LOAD && (library->dlpi_phdr[i].p_flags & PF_W))
            print_entries_in(span_of(library, &library->dlpi_phdr[i]));
    return 0;
}

int main(int argc, char **argv)
{
    void *answer = NULL;

#ifdef STATIC_RUNTIME
    printf("%d\n", cudaGetDeviceCount((int *)&answer));
#else
    void *library = argc == 3 ? dlopen(argv[1], RTLD_NOW) : NULL;
    int (*start)(void *) = library ? (int (*)(void *))dlsym(library, argv[2]) : NULL;

    if (!start)
        return 1;
    printf("%d\n", start(&answer));
#endif
    dl_iterate_phdr(find_driver_code, NULL);
    dl_iterate_phdr(print_entries, argc == 3 ? argv[1] : "");
    return 0;
}
