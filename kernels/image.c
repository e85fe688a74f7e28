/* kernels/image.c: an image, with IMAGE as its name and IMAGE_PTX as its file. */
#include "kernels/image.h"

__asm__(".pushsection .rodata\n"
        ".global " IMAGE "\n"
        ".hidden " IMAGE "\n" IMAGE ":\n"
        ".incbin \"" IMAGE_PTX "\"\n"
        ".byte 0\n"
        ".popsection\n");
