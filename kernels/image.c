#include "kernels/image.h"

__asm__(".pushsection .rodata\n"
        ".global probe_image\n"
        ".hidden probe_image\n"
        "probe_image:\n"
        ".incbin \"" PROBE_PTX "\"\n"
        ".byte 0\n"
        ".popsection\n");
