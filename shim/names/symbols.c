#include "shim/names/symbols.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "shim/loaded_objects.h"

#define OWN_PROGRAM "/proc/self/exe"

struct search {
    uintptr_t address;
    struct code_place *place;
};

static int holds_address(struct dl_phdr_info *library, size_t size, void *closure)
{
    struct search *search = closure;
    uint64_t offset = search->address - library->dlpi_addr;

    (void)size;
    for (int i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];

        if (segment->p_type != PT_LOAD || offset - segment->p_vaddr >= segment->p_memsz)
            continue;
        snprintf(search->place->file, sizeof search->place->file, "%s", library->dlpi_name);
        search->place->offset = offset;
        return true;
    }
    return false;
}

/* Not by dladdr, which waits for any library's constructors. */
bool symbols_find_file(uintptr_t address, struct code_place *place)
{
    if (!loaded_objects_visit(holds_address, &(struct search){address, place}))
        return false;
    place->is_program = !place->file[0];
    if (place->is_program) {
        ssize_t length = readlink(OWN_PROGRAM, place->file, sizeof place->file - 1);

        place->file[length > 0 ? length : 0] = '\0';
    }
    return true;
}

static const char *search_table(Elf *elf, Elf_Scn *section, uint64_t offset)
{
    GElf_Shdr header;
    GElf_Sym symbol;

    if (!gelf_getshdr(section, &header) ||
        (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
        return NULL;
    Elf_Data *symbols = elf_getdata(section, NULL);

    for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++)
        if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && offset - symbol.st_value < symbol.st_size)
            return elf_strptr(elf, header.sh_link, symbol.st_name);
    return NULL;
}

char *symbols_find_function(const struct code_place *place)
{
    int fd = open(place->is_program ? OWN_PROGRAM : place->file, O_RDONLY | O_CLOEXEC);
    Elf *elf = fd >= 0 && elf_version(EV_CURRENT) ? elf_begin(fd, ELF_C_READ_MMAP, NULL) : NULL;
    const char *name = NULL;

    for (Elf_Scn *section = NULL; elf && !name && (section = elf_nextscn(elf, section));)
        name = search_table(elf, section, place->offset);
    /* The compiler's copies of a function have suffixes, such as .constprop.0. */
    char *copy = name ? strndup(name, strcspn(name, ".")) : NULL;

    elf_end(elf);
    if (fd >= 0)
        close(fd);
    return copy;
}
