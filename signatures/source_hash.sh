#!/bin/sh
# Prints a header with a hash of the files that it is given.
set -eu
echo "#define SIGNATURES_SOURCE_HASH 0x$(cat "$@" | sha256sum | cut -c 1-16)U"
