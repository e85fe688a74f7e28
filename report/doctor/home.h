/* report/doctor/home.h: finds the rest of the product. A build, an installation, a wheel and a
 * bundle all keep it in the folder of phasediff's own file, which is its home. */
#pragma once

/* Each gives NULL and sets the path, or else gives the problem. The caller frees either. */
char *find_home(char **folder);

/* An absolute path that LD_PRELOAD can hold. Where the shim's own has a space or a colon, it is
 * that of a link in the user's cache. */
char *find_shim(char **path);
