/* report/picture/page_files.h: the files of page/, as the build embeds them. */
#pragma once

extern const char page_template[];
extern const char page_style[];
extern const char page_script[]; /* all the scripts, one after the other */
