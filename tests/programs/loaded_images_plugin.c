/* Holds an image in a library, which loaded_images closes before it launches the kernel. */
#include "loaded_images.h"

const char *const plugin_image = DOUBLER("first", "second");
