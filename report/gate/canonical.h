/* report/gate/canonical.h: one form for JSON that means the same, however it was saved. */
#pragma once

#include <cJSON.h>

#include "manifest/sha256.h"

/* Sorts the members of an object, and of all objects in it, by the bytes of their keys. */
void sort_keys(cJSON *item);

/* Of a form that is this project's own, so that no other version of cJSON changes it. */
void hash_content(const cJSON *item, char hex[SHA256_HEX_SIZE]);
