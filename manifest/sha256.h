/* manifest/sha256.h: SHA-256, as the lowercase hex that sha256sum prints. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "report/unpacker.h"

enum { SHA256_HEX_SIZE = 65 };

void sha256_of_bytes(const void *bytes, size_t size, char hex[SHA256_HEX_SIZE]);

/* Each returns 0 or a negative errno. The descriptor is read to its end, and stays open. */
int sha256_of_descriptor(int fd, char hex[SHA256_HEX_SIZE]);
int sha256_of_file(const char *path, char hex[SHA256_HEX_SIZE]);

/* False if it could not be read to its end. */
bool sha256_of_unpacked(struct unpacker *file, char hex[SHA256_HEX_SIZE]);

bool is_sha256(const char *text);
