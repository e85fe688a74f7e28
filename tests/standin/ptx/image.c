#include "image.h"

#include "support.h"

#include <elf.h>
#include <lz4.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#define WRAPPER_MAGIC "\xb1\x43\x62\x46"
#define FATBIN_MAGIC "\x50\xed\x55\xba"

enum {
    MAGIC_BYTES = 4,
    ENTRY_PTX = 1,
    ENTRY_CUBIN = 2,
    FLAG_LZ4 = 0x2000,
    FLAG_ZSTD = 0x8000,
    FLAG_ONE_ARCHITECTURE = 0x100000,
    CUDA_MACHINE = 190,
    FIRST_ABI_WITH_SHIFTED_SM = 8,
    MAX_IMAGE_BYTES = 1 << 30,
};

struct fatbin_wrapper {
    uint32_t magic;
    uint32_t version;
    const void *fatbin;
};

struct fatbin_header {
    uint32_t magic;
    uint16_t version;
    uint16_t header_size;
    uint64_t entries_size;
};

struct fatbin_entry {
    uint16_t kind;
    uint16_t version;
    uint32_t header_size;
    uint64_t padded_size;
    uint32_t compressed_size;
    uint32_t unused_word;
    uint16_t isa_minor;
    uint16_t isa_major;
    uint32_t sm;
    uint64_t unused_name;
    uint64_t flags;
    uint64_t unused_long;
    uint64_t unpacked_size;
};

/* An image has no length, and may be a string shorter than the magic. */
static bool has_magic(const void *image, const char *magic)
{
    return strncmp(image, magic, MAGIC_BYTES) == 0;
}

static bool lies_within(uint64_t offset, uint64_t length, uint64_t size)
{
    return offset <= size && length <= size - offset;
}

static bool machine_code_runs_on(uint32_t code_sm, uint32_t device_sm)
{
    return code_sm / 10 == device_sm / 10 && code_sm <= device_sm;
}

static bool entry_runs_on(const struct fatbin_entry *entry, uint32_t sm)
{
    if (entry->flags & FLAG_ONE_ARCHITECTURE)
        return entry->sm == sm;
    return entry->kind == ENTRY_PTX ? entry->sm <= sm : machine_code_runs_on(entry->sm, sm);
}

static bool describe_entry(const struct fatbin_entry *entry, const char *start,
                           struct image_payload *out)
{
    *out = (struct image_payload){
        .bytes = start + entry->header_size,
        .size = entry->padded_size,
        .unpacked_size = entry->padded_size,
        .is_cubin = entry->kind == ENTRY_CUBIN,
    };
    if (entry->flags & (FLAG_LZ4 | FLAG_ZSTD)) {
        out->compression = entry->flags & FLAG_LZ4 ? IMAGE_LZ4 : IMAGE_ZSTD;
        out->size = entry->compressed_size;
        out->unpacked_size = entry->unpacked_size;
    }
    return out->size <= entry->padded_size && out->unpacked_size <= MAX_IMAGE_BYTES;
}

static enum ptx_status select_in_fatbin(const char *fatbin, const struct ptx_device *device,
                                        struct image_payload *out)
{
    struct image_payload ptx = {0};
    struct image_payload cubin = {0};
    struct fatbin_entry chosen = {0};
    struct fatbin_entry entry;
    struct fatbin_header header;

    memcpy(&header, fatbin, sizeof header);
    if (header.version != 1 || header.header_size != sizeof header ||
        header.entries_size > MAX_IMAGE_BYTES)
        return PTX_INVALID_IMAGE;

    for (uint64_t at = 0; at < header.entries_size; at += entry.header_size + entry.padded_size) {
        const char *start = fatbin + sizeof header + at;
        struct image_payload payload;

        if (!lies_within(at, sizeof entry, header.entries_size))
            return PTX_INVALID_IMAGE;
        memcpy(&entry, start, sizeof entry);
        if (entry.header_size < sizeof entry ||
            !lies_within(at + entry.header_size, entry.padded_size, header.entries_size) ||
            !describe_entry(&entry, start, &payload))
            return PTX_INVALID_IMAGE;
        if (!entry_runs_on(&entry, (uint32_t)device->sm))
            continue;
        if (entry.kind == ENTRY_CUBIN) {
            cubin = payload;
        } else if (entry.kind == ENTRY_PTX && entry.sm >= chosen.sm) {
            ptx = payload;
            chosen = entry;
        }
    }

    if (!ptx.bytes && !cubin.bytes)
        return PTX_NO_CODE_FOR_GPU;
    if (!cubin.bytes && chosen.isa_major * 10 + chosen.isa_minor > device->max_isa)
        return PTX_UNSUPPORTED_VERSION;
    *out = ptx.bytes ? ptx : cubin;
    out->has_machine_code = cubin.bytes != NULL;
    return PTX_OK;
}

static bool read_cubin_header(const char *cubin, uint64_t size, Elf64_Ehdr *out)
{
    if (size < sizeof *out)
        return false;
    memcpy(out, cubin, sizeof *out);
    return has_magic(cubin, ELFMAG) && out->e_ident[EI_CLASS] == ELFCLASS64 &&
           out->e_machine == CUDA_MACHINE && out->e_shentsize == sizeof(Elf64_Shdr) &&
           out->e_shstrndx < out->e_shnum &&
           lies_within(out->e_shoff, out->e_shnum * sizeof(Elf64_Shdr), size);
}

static Elf64_Shdr read_section(const char *cubin, const Elf64_Ehdr *header, size_t index)
{
    Elf64_Shdr section;

    memcpy(&section, cubin + header->e_shoff + index * sizeof section, sizeof section);
    return section;
}

static enum ptx_status select_cubin(const char *cubin, const struct ptx_device *device,
                                    struct image_payload *out)
{
    Elf64_Ehdr header;

    if (!read_cubin_header(cubin, MAX_IMAGE_BYTES, &header))
        return PTX_INVALID_IMAGE;

    bool shifted = header.e_ident[EI_ABIVERSION] >= FIRST_ABI_WITH_SHIFTED_SM;
    if (!machine_code_runs_on((header.e_flags >> (shifted ? 8 : 0)) & 0xff, (uint32_t)device->sm))
        return PTX_NO_CODE_FOR_GPU;

    /* Only the sections that can hold names or PTX are ever read. */
    uint64_t size = header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr);
    for (size_t i = 0; i < header.e_shnum; i++) {
        Elf64_Shdr section = read_section(cubin, &header, i);

        if (section.sh_type != SHT_PROGBITS && section.sh_type != SHT_STRTAB)
            continue;
        if (!lies_within(section.sh_offset, section.sh_size, MAX_IMAGE_BYTES))
            return PTX_INVALID_IMAGE;
        if (section.sh_offset + section.sh_size > size)
            size = section.sh_offset + section.sh_size;
    }
    *out = (struct image_payload){cubin, size, size, .is_cubin = true, .has_machine_code = true};
    return PTX_OK;
}

enum ptx_status image_select(const void *image, const struct ptx_device *device,
                             struct image_payload *out)
{
    if (image && has_magic(image, WRAPPER_MAGIC)) {
        struct fatbin_wrapper wrapper;

        memcpy(&wrapper, image, sizeof wrapper);
        image = wrapper.fatbin;
    }
    if (!image)
        return PTX_INVALID_IMAGE;
    if (has_magic(image, FATBIN_MAGIC))
        return select_in_fatbin(image, device, out);
    if (has_magic(image, ELFMAG))
        return select_cubin(image, device, out);
    if (!strstr(image, ".version"))
        return PTX_INVALID_IMAGE;

    size_t length = strlen(image);
    *out = (struct image_payload){image, length, length, .is_bare_ptx = true};
    return PTX_OK;
}

static bool unpack(const struct image_payload *payload, char *out)
{
    switch (payload->compression) {
    case IMAGE_LZ4:
        return LZ4_decompress_safe(payload->bytes, out, (int)payload->size,
                                   (int)payload->unpacked_size) >= 0;
    case IMAGE_ZSTD:
        return !ZSTD_isError(
            ZSTD_decompress(out, payload->unpacked_size, payload->bytes, payload->size));
    default:
        memcpy(out, payload->bytes, payload->size);
        return true;
    }
}

/* Triton's cubins, and those built with -lineinfo, keep their PTX as NUL-separated lines. */
static enum ptx_status extract_ptx(const char *cubin, size_t size, char **out)
{
    static const char wanted[] = ".nv_debug_ptx_txt";
    Elf64_Ehdr header;

    if (!read_cubin_header(cubin, size, &header))
        return PTX_INVALID_IMAGE;

    uint64_t names = read_section(cubin, &header, header.e_shstrndx).sh_offset;
    for (size_t i = 0; i < header.e_shnum; i++) {
        Elf64_Shdr section = read_section(cubin, &header, i);

        if (!lies_within(names + section.sh_name, sizeof wanted, size) ||
            memcmp(cubin + names + section.sh_name, wanted, sizeof wanted) != 0)
            continue;
        if (!lies_within(section.sh_offset, section.sh_size, size))
            return PTX_INVALID_IMAGE;

        char *text = ptx_allocate(section.sh_size + 1);
        memcpy(text, cubin + section.sh_offset, section.sh_size);
        for (size_t at = 0; at < section.sh_size; at++) {
            if (text[at] == '\0')
                text[at] = '\n';
        }
        *out = text;
        return PTX_OK;
    }
    return PTX_NO_CODE_FOR_GPU;
}

enum ptx_status image_read_ptx(const struct image_payload *payload, char **out)
{
    char *unpacked = ptx_allocate(payload->unpacked_size + 1);
    enum ptx_status status = unpack(payload, unpacked) ? PTX_OK : PTX_INVALID_IMAGE;

    if (status == PTX_OK && !payload->is_cubin) {
        *out = unpacked;
        return PTX_OK;
    }
    if (status == PTX_OK)
        status = extract_ptx(unpacked, payload->unpacked_size, out);
    free(unpacked);
    return status;
}
