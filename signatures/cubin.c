#include "signatures/cubin.h"

#include <gelf.h>
#include <stdlib.h>

#include "signatures/bytes.h"

/* An info record is a format, an attribute and a 16-bit value, which in one format is the length
 * of a payload. A parameter's payload has its ordinal, its offset and a word with its size. */
enum { RECORD_BYTES = 4, FORMAT_WITH_PAYLOAD = 4 };
enum { ATTRIBUTE_PARAMETER = 0x17, ATTRIBUTE_TOTAL = 0x19, ATTRIBUTE_LARGE_PARAMETER = 0x45 };
enum { AT_ORDINAL = 4, AT_OFFSET = 6, AT_SIZE = 8, PAYLOAD_BYTES = 12, SIZE_SHIFT = 18 };

bool cubin_has_magic(struct bytes head)
{
    return head.size >= SELFMAG && memcmp(head.data, ELFMAG, SELFMAG) == 0;
}

static uint64_t furthest(uint64_t end, uint64_t offset, uint64_t size)
{
    if (offset > INT64_MAX || size > INT64_MAX)
        return UINT64_MAX;
    return offset + size > end ? offset + size : end;
}

/* Shared and local memory have sections too, of NVIDIA's own types in a relocatable cubin. Those
 * lie before the tables, so only plain content can lengthen the file. */
uint64_t cubin_size(struct bytes head)
{
    Elf64_Ehdr header;
    Elf64_Shdr section;

    if (head.size < sizeof header)
        return cubin_has_magic(head) ? sizeof header : 0;
    memcpy(&header, head.data, sizeof header);
    if (!cubin_has_magic(head) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_machine != EM_CUDA || header.e_shentsize != sizeof section)
        return 0;

    /* A count too large for the header stands in the first section's. */
    uint64_t count = header.e_shnum
                         ? header.e_shnum
                         : bytes_number(head, header.e_shoff + offsetof(Elf64_Shdr, sh_size), 4);
    uint64_t end = furthest(sizeof header, header.e_shoff, (count ? count : 1) * sizeof section);

    end = furthest(end, header.e_phoff, (uint64_t)header.e_phnum * header.e_phentsize);
    for (uint64_t i = 1; i < count && end <= head.size; i++) {
        memcpy(&section, head.data + header.e_shoff + i * sizeof section, sizeof section);
        if (section.sh_type != SHT_NOBITS && section.sh_type <= SHT_LOPROC)
            end = furthest(end, section.sh_offset, section.sh_size);
    }
    return end == UINT64_MAX ? 0 : end;
}

/* The section named `prefix` and then `name`. */
static struct bytes find_section(unsigned char *cubin, size_t size, const char *prefix,
                                 const char *name)
{
    struct bytes whole = {cubin, size};
    struct bytes found = {0};
    size_t prefix_length = strlen(prefix);
    uint64_t needed = cubin_size(whole);
    size_t names;

    if (!needed || needed > size || elf_version(EV_CURRENT) == EV_NONE)
        return found;

    Elf *elf = elf_memory((char *)cubin, size);
    bool named = elf && elf_getshdrstrndx(elf, &names) == 0;

    for (Elf_Scn *section = NULL; named && !found.data && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *its =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;

        if (its && strncmp(its, prefix, prefix_length) == 0 &&
            strcmp(its + prefix_length, name) == 0 &&
            bytes_hold(whole, header.sh_offset, header.sh_size))
            found = (struct bytes){cubin + header.sh_offset, header.sh_size};
    }
    elf_end(elf);
    return found;
}

static bool read_parameter(struct bytes payload, bool large, struct parameter *parameters,
                           size_t room)
{
    uint64_t ordinal = bytes_number(payload, AT_ORDINAL, 2);
    uint32_t word = (uint32_t)bytes_number(payload, AT_SIZE, 4);

    if (payload.size != PAYLOAD_BYTES || ordinal >= room)
        return false;
    parameters[ordinal] = (struct parameter){(uint32_t)bytes_number(payload, AT_OFFSET, 2),
                                             large ? word & UINT16_MAX : word >> SIZE_SHIFT};
    return true;
}

/* A launch's arguments are copied by these sizes, so they must add up. */
static bool add_up(const struct parameter *parameters, uint32_t count, uint64_t total)
{
    uint32_t end = 0;

    for (uint32_t i = 0; i < count; i++) {
        if (!parameters[i].size || parameters[i].offset < end)
            return false;
        end = parameters[i].offset + parameters[i].size;
    }
    return end == total && total <= MAX_ARGUMENT_BYTES;
}

static bool read_records(struct bytes info, struct parameter *parameters, size_t room,
                         uint32_t *count)
{
    uint64_t total = 0;

    *count = 0;
    for (uint64_t at = 0; at < info.size;) {
        uint64_t attribute = bytes_number(info, at + 1, 1);
        uint64_t value = bytes_number(info, at + 2, 2);
        uint64_t length = info.data[at] == FORMAT_WITH_PAYLOAD ? value : 0;

        at += RECORD_BYTES;
        if (!bytes_hold(info, at, length))
            return false;
        if (attribute == ATTRIBUTE_TOTAL)
            total = value;
        if (attribute == ATTRIBUTE_PARAMETER || attribute == ATTRIBUTE_LARGE_PARAMETER) {
            if (!read_parameter((struct bytes){info.data + at, length},
                                attribute == ATTRIBUTE_LARGE_PARAMETER, parameters, room))
                return false;
            ++*count;
        }
        at += length;
    }
    return add_up(parameters, *count, total);
}

struct parameter *cubin_layout(unsigned char *cubin, size_t size, const char *symbol,
                               uint32_t *count)
{
    struct bytes info = find_section(cubin, size, ".nv.info.", symbol);
    size_t room = info.size / (RECORD_BYTES + PAYLOAD_BYTES) + 1;
    struct parameter *parameters = info.data ? calloc(room, sizeof *parameters) : NULL;

    if (parameters && read_records(info, parameters, room, count))
        return parameters;
    free(parameters);
    return NULL;
}

char *cubin_ptx(unsigned char *cubin, size_t size)
{
    struct bytes lines = find_section(cubin, size, ".nv_debug_ptx_txt", "");
    char *text = lines.data ? malloc(lines.size + 1) : NULL;

    if (!text)
        return NULL;
    for (size_t i = 0; i < lines.size; i++)
        text[i] = lines.data[i] ? (char)lines.data[i] : '\n';
    text[lines.size] = '\0';
    return text;
}
