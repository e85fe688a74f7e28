#include "report/unpacker.h"

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "report/input_limits.h"

enum { BLOCK = 1 << 15, GZIP_ONLY = 16, GZIP_MAGIC = 0x8b1f };

enum format { FORMAT_PLAIN, FORMAT_GZIP, FORMAT_ZSTD };

struct unpacker {
    int fd;
    enum format format;
    struct unpacker_state state;
    z_stream gzip;
    ZSTD_DCtx *zstd;
    bool inside_frame;
    uint64_t bytes_in;
    uint64_t bytes_out;
    size_t at; /* [at, end) of `block` is not used yet */
    size_t end;
    unsigned char block[BLOCK];
};

const char *const packed_suffixes[] = {".gz", ".zst"};

size_t unpacked_name_length(const char *path)
{
    const char *dot = strrchr(path, '.');

    for (int i = 0; dot && i < PACKED_SUFFIX_COUNT; i++)
        if (strcmp(dot, packed_suffixes[i]) == 0)
            return (size_t)(dot - path);
    return strlen(path);
}

static void fail_to_read(struct unpacker *file, int error)
{
    file->state = (struct unpacker_state){.fault = UNPACKER_UNREADABLE, .error = error};
    snprintf(file->state.reason, sizeof file->state.reason, "%s", strerror(error));
}

static void fail_to_unpack(struct unpacker *file, enum unpacker_fault fault, const char *what,
                           const char *detail)
{
    file->state.fault = fault;
    snprintf(file->state.reason, sizeof file->state.reason, "its %s data %s%s",
             file->format == FORMAT_GZIP ? "gzip" : "zstd", what, detail);
}

static size_t read_file(struct unpacker *file, unsigned char *buffer, size_t size)
{
    size_t done = 0;

    for (ssize_t got; done < size && !file->state.fault &&
                      (got = read(file->fd, buffer + done, size - done)) != 0;) {
        if (got > 0)
            done += (size_t)got;
        else if (errno != EINTR)
            fail_to_read(file, errno);
    }
    file->bytes_in += done;
    return done;
}

static enum format format_of(const unsigned char *head, size_t size)
{
    uint32_t magic = 0;

    memcpy(&magic, head, size < sizeof magic ? size : sizeof magic);
    if ((uint16_t)magic == GZIP_MAGIC)
        return FORMAT_GZIP;
    /* pzstd starts with a frame that is to be skipped. */
    return magic == ZSTD_MAGICNUMBER ||
                   (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START
               ? FORMAT_ZSTD
               : FORMAT_PLAIN;
}

struct unpacker *unpacker_open(int fd)
{
    struct unpacker *file = fd < 0 ? NULL : calloc(1, sizeof *file);

    if (!file) {
        if (fd >= 0) {
            close(fd);
            errno = ENOMEM;
        }
        return NULL;
    }
    file->fd = fd;
    file->end = read_file(file, file->block, BLOCK);
    file->format = format_of(file->block, file->end);
    if ((file->format == FORMAT_GZIP && inflateInit2(&file->gzip, GZIP_ONLY + MAX_WBITS) != Z_OK) ||
        (file->format == FORMAT_ZSTD && !(file->zstd = ZSTD_createDCtx())))
        fail_to_read(file, ENOMEM);
    return file;
}

void unpacker_close(struct unpacker *file)
{
    if (!file)
        return;
    if (file->format == FORMAT_GZIP)
        inflateEnd(&file->gzip);
    ZSTD_freeDCtx(file->zstd);
    close(file->fd);
    free(file);
}

bool unpacker_is_packed(const struct unpacker *file)
{
    return file->format != FORMAT_PLAIN;
}

const struct unpacker_state *unpacker_state(const struct unpacker *file)
{
    return &file->state;
}

static size_t step_gzip(struct unpacker *file, unsigned char *out, size_t room)
{
    z_stream *stream = &file->gzip;

    /* Tapes and block devices pad a file with zeros, and gzip allows that. */
    if (!file->inside_frame && !file->block[file->at]) {
        file->at++;
        return 0;
    }
    stream->next_in = file->block + file->at;
    stream->avail_in = (uInt)(file->end - file->at);
    stream->next_out = out;
    stream->avail_out = (uInt)(room < UINT32_MAX ? room : UINT32_MAX);
    int status = inflate(stream, Z_NO_FLUSH);

    file->at = file->end - stream->avail_in;
    file->inside_frame = status != Z_STREAM_END;
    if (status == Z_STREAM_END)
        inflateReset(stream);
    else if (status == Z_MEM_ERROR)
        fail_to_read(file, ENOMEM);
    else if (status != Z_OK && status != Z_BUF_ERROR)
        fail_to_unpack(file, UNPACKER_DAMAGED, "is damaged: ", stream->msg ? stream->msg : "");
    return (size_t)(stream->next_out - out);
}

static size_t step_zstd(struct unpacker *file, void *out, size_t room)
{
    ZSTD_inBuffer input = {file->block, file->end, file->at};
    ZSTD_outBuffer output = {out, room, 0};
    size_t status = ZSTD_decompressStream(file->zstd, &output, &input);

    file->at = input.pos;
    file->inside_frame = status != 0;
    if (ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge)
        fail_to_unpack(file, UNPACKER_TOO_LARGE, "needs a window of more than 128 MiB", "");
    else if (ZSTD_isError(status))
        fail_to_unpack(file, UNPACKER_DAMAGED, "cannot be unpacked: ", ZSTD_getErrorName(status));
    return output.pos;
}

static void check_ratio(struct unpacker *file)
{
    if (file->state.fault || file->bytes_out <= ((uint64_t)FREELY_UNPACKED_MIB << 20) +
                                                    MAX_UNPACKING_RATIO * file->bytes_in)
        return;
    file->state.fault = UNPACKER_TOO_LARGE;
    snprintf(file->state.reason, sizeof file->state.reason,
             "it unpacks to more than %d times its size", MAX_UNPACKING_RATIO);
}

size_t unpacker_read(struct unpacker *file, void *buffer, size_t size)
{
    unsigned char *out = buffer;
    size_t done = 0;

    if (file->format == FORMAT_PLAIN) {
        done = file->end - file->at < size ? file->end - file->at : size;
        memcpy(out, file->block + file->at, done);
        file->at += done;
        return done + read_file(file, out + done, size - done);
    }
    while (done < size && !file->state.fault) {
        if (file->at == file->end) {
            file->at = 0;
            file->end = read_file(file, file->block, BLOCK);
        }
        if (file->state.fault || (!file->end && !file->inside_frame))
            break;
        /* With no more input, a library may still hold output. */
        size_t made = file->format == FORMAT_GZIP ? step_gzip(file, out + done, size - done)
                                                  : step_zstd(file, out + done, size - done);

        if (!file->end && !made && file->inside_frame && !file->state.fault)
            fail_to_unpack(file, UNPACKER_CUT, "is cut short", "");
        done += made;
        file->bytes_out += made;
        check_ratio(file);
    }
    return done;
}
