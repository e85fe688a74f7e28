#include "manifest/sha256.h"

#include <errno.h>
#include <fcntl.h>
#include <sha2.h>
#include <string.h>
#include <unistd.h>

void sha256_of_bytes(const void *bytes, size_t size, char hex[SHA256_HEX_SIZE])
{
    SHA256Data(bytes, size, hex);
}

int sha256_of_descriptor(int fd, char hex[SHA256_HEX_SIZE])
{
    uint8_t block[1 << 14];
    SHA2_CTX state;

    SHA256Init(&state);
    for (ssize_t size; (size = read(fd, block, sizeof block)) != 0;) {
        if (size > 0)
            SHA256Update(&state, block, (size_t)size);
        else if (errno != EINTR)
            return -errno;
    }
    SHA256End(&state, hex);
    return 0;
}

bool sha256_of_unpacked(struct unpacker *file, char hex[SHA256_HEX_SIZE])
{
    uint8_t block[1 << 14];
    SHA2_CTX state;

    SHA256Init(&state);
    for (size_t size; (size = unpacker_read(file, block, sizeof block));)
        SHA256Update(&state, block, size);
    SHA256End(&state, hex);
    return !unpacker_state(file)->fault;
}

int sha256_of_file(const char *path, char hex[SHA256_HEX_SIZE])
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return -errno;
    int error = sha256_of_descriptor(fd, hex);

    close(fd);
    return error;
}

bool is_sha256(const char *text)
{
    return strspn(text, "0123456789abcdef") == SHA256_HEX_SIZE - 1 && !text[SHA256_HEX_SIZE - 1];
}
