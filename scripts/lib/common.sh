# shellcheck shell=bash disable=SC2034
# Where things are, and how the scripts speak. Sourcing this changes nothing on disk.

# Every test's program starts through here, so the usual case starts no process.
make_absolute() {
    local -n path=$1
    [[ $path == /* && $path/ != */./* && $path/ != */../* && $path != */ ]] || path=$(realpath -ms "$path")
}

repo=${BASH_SOURCE[0]%scripts/lib/common.sh}
[[ $repo == "${BASH_SOURCE[0]}" ]] && repo=${repo%/*}/../..
repo=${repo%/} repo=${repo:-.}
make_absolute repo
build=${PHASESHIM_BUILD:-$repo/build}
cache=${PHASESHIM_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/phaseshim}
make_absolute build
make_absolute cache
tools=$cache/tools
torch=$cache/torch
# Absolute, so that they still hold after a change of directory.
export PHASESHIM_BUILD=$build PHASESHIM_CACHE=$cache

say() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
    say "$@"
    exit 2
}

have() {
    command -v "$1" >/dev/null
}

# Prints the comment that opens the running script.
usage() {
    sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"
}

bad_option() {
    die "unknown option '$1'; see $0 --help"
}

# Runs a command, and shows its output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) && return
    printf '%s\n' "$output" >&2
    return 1
}

# Prints the closing line of a run that ended with STATUS and wrote the given result files.
tally() {
    python3 "$repo/scripts/lib/tally.py" "$@"
}

# LD_PRELOAD splits at spaces and colons, so a build folder with either is reached through a link.
make_build_preloadable() {
    [[ $build == *[\ :]* ]] || return 0
    local link
    link=$cache/links/$(md5sum <<<"$build" | cut -c 1-12)
    mkdir -p "$cache/links"
    ln -sfn "$build" "$link"
    export PHASESHIM_BUILD=$link
}

has_gpu() {
    [[ $(nvidia-smi -L 2>/dev/null) == GPU* ]]
}

user_has_pytorch() {
    python3 -c 'import importlib.util as u, sys; sys.exit(not u.find_spec("torch"))' 2>/dev/null
}

# Capped, since every job holds a PyTorch process and, on a GPU, a context.
test_jobs() {
    local cores
    cores=$(nproc)
    echo $((cores < 8 ? cores : 8))
}
