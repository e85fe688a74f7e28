#include "report/unpacker.h"

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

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

static void fail_to_read(struct unpacker *self, int error)
{
    self->state = (struct unpacker_state){.fault = UNPACKER_UNREADABLE, .error = error};
    snprintf(self->state.reason, sizeof self->state.reason, "%s", strerror(error));
}

static void fail_to_unpack(struct unpacker *self, enum unpacker_fault fault, const char *what,
                           const char *detail)
{
    self->state.fault = fault;
    snprintf(self->state.reason, sizeof self->state.reason, "its %s data %s%s",
             self->format == FORMAT_GZIP ? "gzip" : "zstd", what, detail);
}

static size_t read_file(struct unpacker *self, unsigned char *buffer, size_t size)
{
    size_t done = 0;

    for (ssize_t got; done < size && !self->state.fault &&
                      (got = read(self->fd, buffer + done, size - done)) != 0;) {
        if (got > 0)
            done += (size_t)got;
        else if (errno != EINTR)
            fail_to_read(self, errno);
    }
    self->bytes_in += done;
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
    struct unpacker *self = fd < 0 ? NULL : calloc(1, sizeof *self);

    if (!self) {
        if (fd >= 0) {
            close(fd);
            errno = ENOMEM;
        }
        return NULL;
    }
    self->fd = fd;
    self->end = read_file(self, self->block, BLOCK);
    self->format = format_of(self->block, self->end);
    if ((self->format == FORMAT_GZIP && inflateInit2(&self->gzip, GZIP_ONLY + MAX_WBITS) != Z_OK) ||
        (self->format == FORMAT_ZSTD && !(self->zstd = ZSTD_createDCtx())))
        fail_to_read(self, ENOMEM);
    return self;
}

void unpacker_close(struct unpacker *self)
{
    if (!self)
        return;
    if (self->format == FORMAT_GZIP)
        inflateEnd(&self->gzip);
    ZSTD_freeDCtx(self->zstd);
    close(self->fd);
    free(self);
}

bool unpacker_is_packed(const struct unpacker *self)
{
    return self->format != FORMAT_PLAIN;
}

const struct unpacker_state *unpacker_state(const struct unpacker *self)
{
    return &self->state;
}

static size_t step_gzip(struct unpacker *self, unsigned char *out, size_t room)
{
    z_stream *stream = &self->gzip;

    stream->next_in = self->block + self->at;
    stream->avail_in = (uInt)(self->end - self->at);
    stream->next_out = out;
    stream->avail_out = (uInt)(room < UINT32_MAX ? room : UINT32_MAX);
    int status = inflate(stream, Z_NO_FLUSH);

    self->at = self->end - stream->avail_in;
    self->inside_frame = status != Z_STREAM_END;
    if (status == Z_STREAM_END)
        inflateReset(stream);
    else if (status == Z_MEM_ERROR)
        fail_to_read(self, ENOMEM);
    else if (status != Z_OK && status != Z_BUF_ERROR)
        fail_to_unpack(self, UNPACKER_DAMAGED, "is damaged: ", stream->msg ? stream->msg : "");
    return (size_t)(stream->next_out - out);
}

static size_t step_zstd(struct unpacker *self, void *out, size_t room)
{
    ZSTD_inBuffer input = {self->block, self->end, self->at};
    ZSTD_outBuffer output = {out, room, 0};
    size_t status = ZSTD_decompressStream(self->zstd, &output, &input);

    self->at = input.pos;
    self->inside_frame = status != 0;
    if (ZSTD_isError(status))
        fail_to_unpack(self, UNPACKER_DAMAGED, "cannot be unpacked: ", ZSTD_getErrorName(status));
    return output.pos;
}

static void check_ratio(struct unpacker *self)
{
    if (self->state.fault || self->bytes_out <= ((uint64_t)FREELY_UNPACKED_MIB << 20) +
                                                    MAX_UNPACKING_RATIO * self->bytes_in)
        return;
    self->state.fault = UNPACKER_TOO_LARGE;
    snprintf(self->state.reason, sizeof self->state.reason,
             "it unpacks to more than %d times its size", MAX_UNPACKING_RATIO);
}

size_t unpacker_read(struct unpacker *self, void *buffer, size_t size)
{
    unsigned char *out = buffer;
    size_t done = 0;

    if (self->format == FORMAT_PLAIN) {
        done = self->end - self->at < size ? self->end - self->at : size;
        memcpy(out, self->block + self->at, done);
        self->at += done;
        return done + read_file(self, out + done, size - done);
    }
    while (done < size && !self->state.fault) {
        if (self->at == self->end) {
            self->at = 0;
            self->end = read_file(self, self->block, BLOCK);
        }
        if (self->state.fault || (!self->end && !self->inside_frame))
            break;
        /* With no more input, a library may still hold output. */
        size_t made = self->format == FORMAT_GZIP ? step_gzip(self, out + done, size - done)
                                                  : step_zstd(self, out + done, size - done);

        if (!self->end && !made && self->inside_frame && !self->state.fault)
            fail_to_unpack(self, UNPACKER_CUT, "is cut short", "");
        done += made;
        self->bytes_out += made;
        check_ratio(self);
    }
    return done;
}
