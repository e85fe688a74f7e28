#include "report/picture/page_files.h"

#define FILE_NAMED(name) ".incbin \"" name "\"\n"
#define EMBED(symbol, files)                                                                       \
    __asm__(".pushsection .rodata\n.global " symbol "\n.hidden " symbol "\n" symbol ":\n" files    \
            ".byte 0\n.popsection\n")

EMBED("page_template", FILE_NAMED("page.html"));
EMBED("page_style", FILE_NAMED("page.css"));
EMBED("page_script", FILE_NAMED("common.js") FILE_NAMED("chart.js") FILE_NAMED("route.js")
                         FILE_NAMED("heat_map.js") FILE_NAMED("hazards.js") FILE_NAMED("page.js"));
