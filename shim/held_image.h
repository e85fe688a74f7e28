/* shim/held_image.h: keeps the image of a load readable for as long as its module lives. The driver
 * lets the program free an image once it is loaded, so one is copied unless it will stay. */
#pragma once

#include "signatures/image.h"

struct held_image;

/* Each gives NULL if the image cannot be read, or copies have taken all the memory that they may.
 * `preserved`: the program has promised the driver to keep it. */
struct held_image *held_image_from_memory(const void *address, bool preserved);
struct held_image *held_image_from_file(const char *path);

struct held_image *held_image_hold(struct held_image *held);
void held_image_release(struct held_image *held);

/* Calls `read`, unless the image went with the library that held it. Calls are taken in turn, and
 * `read` must not call the dynamic loader. */
void held_image_read(struct held_image *held, void (*read)(struct image *, void *), void *closure);

/* Ends all reading, before the program is free to take a preserved image away. */
void held_image_close(struct held_image *held);
