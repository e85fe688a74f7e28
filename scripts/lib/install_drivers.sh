# shellcheck shell=bash disable=SC2154
# NVIDIA's own libcuda.so.1, which answers look-ups without a GPU. Source common.sh and install.sh
# first. tests/test_real_drivers.py names the same versions.

driver_versions=(12.9.1 13.2.0)

# Conda clients write the history last, so an interrupted install has none.
has_driver() {
    grep -qs "cuda-compat-$1" "$cache/drivers/$1/conda-meta/history"
}

install_driver() {
    local client=$1 version=$2
    has_driver "$version" && return
    say "installing the driver for CUDA $version in $cache/drivers (250 MB)"
    rm -rf "${cache:?}/drivers/$version"
    quietly "$client" create --yes --prefix "$cache/drivers/$version" --override-channels \
        --channel conda-forge "cuda-compat=$version" ||
        die "could not install the driver for CUDA $version"
}

# Returns 1, having said what to install, if there is no conda client.
need_drivers() {
    local version client
    for version in "${driver_versions[@]}"; do
        has_driver "$version" && continue
        client=$(conda_client "NVIDIA's driver") || return
        locked drivers install_driver "$client" "$version" || exit
    done
}
