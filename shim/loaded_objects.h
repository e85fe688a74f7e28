/* shim/loaded_objects.h: the program and the libraries that it has loaded. */
#pragma once

#include <link.h>

/* As dl_iterate_phdr, but a fork waits for it: a child that was forked meanwhile would find the
 * loader locked for ever. `visit` may call this again. */
int loaded_objects_visit(int (*visit)(struct dl_phdr_info *object, size_t size, void *closure),
                         void *closure);
