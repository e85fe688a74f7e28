# Turns headers into the lines of one C string, which no longer includes them by name.
/^#pragma once/d
/^#include "/d
s/[\\"]/\\&/g
s/.*/"&\\n"/
