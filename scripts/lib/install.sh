# shellcheck shell=bash disable=SC2034,SC2154
# Each need_* function installs one thing if it is missing, and is quick if it is not.
# Source common.sh first.

build_packages=(build-essential meson ninja-build pkg-config clang libelf-dev libcjson-dev
    libzstd-dev liblz4-dev libxxhash-dev libiberty-dev libmd-dev zlib1g-dev)
lint_packages=(git clang-format clang-tidy shellcheck)
torch_version=2.10.0
torch_build=cuda129_mkl_py313
llama_cpp_version=7880
actionlint_version=1.7.12

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif have sudo; then
        sudo "$@"
    else
        die "there is no sudo here; run this as root, then try again: $*"
    fi
}

need_packages() {
    local package missing=()
    if ! have apt-get; then
        say "not Debian or Ubuntu, so assuming that the equivalents of these are installed: $*"
        return
    fi
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    say "installing ${missing[*]}"
    # One unreachable source fails the update, but need not fail the install.
    quietly as_root apt-get update || true
    quietly as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y \
        -o DPkg::Lock::Timeout=300 --no-install-recommends "${missing[@]}" ||
        die "could not install ${missing[*]}"
}

# Runs a command while no other script changes the cache entry NAME.
locked() {
    local name=$1
    shift
    mkdir -p "$cache" || die "cannot create $cache; set PHASESHIM_CACHE to a writable folder"
    (
        flock 9
        "$@"
    ) 9>"$cache/$name.lock"
}

# The copy of the requirements is written last, so it also marks the install as complete.
install_venv() {
    local venv=$1 requirements=$2
    if cmp -s "$requirements" "$venv/requirements.txt" && [[ -x $venv/bin/python ]]; then
        return
    fi
    python3 -c 'import ensurepip' 2>/dev/null || need_packages python3 python3-venv
    say "installing ${requirements#"$repo"/} in $venv"
    # A complete one is only topped up, since another checkout may be using it.
    if [[ ! -f $venv/requirements.txt || ! -x $venv/bin/python ]]; then
        quietly python3 -m venv --clear "$venv" || die "could not create $venv"
    fi
    quietly "$venv/bin/python" -m pip install -r "$requirements" ||
        die "could not install $requirements"
    cp "$requirements" "$venv/requirements.txt"
}

need_tools() {
    locked tools install_venv "$tools" "$repo/scripts/lib/requirements-tools.txt"
}

is_cuda_13() {
    [[ -x $1/bin/nvcc ]] && grep -qs 'define CUDA_VERSION 13' "$1/include/cuda.h" &&
        [[ -e $1/include/nvtx3/nvToolsExt.h ]] &&
        [[ -e $1/include/cupti.h || -e $1/extras/CUPTI/include/cupti.h ]]
}

# Sets $toolkit to the machine's CUDA 13 toolkit, or else to one made of NVIDIA's wheels.
need_toolkit() {
    local nvcc
    if nvcc=$(command -v nvcc); then
        nvcc=$(realpath "$nvcc")
    fi
    for toolkit in "${CUDA_HOME:-}" "${nvcc%/bin/nvcc}" /usr/local/cuda; do
        is_cuda_13 "$toolkit" && return
    done
    locked cuda install_toolkit
    toolkit=$cache/cuda/toolkit
}

install_toolkit() {
    local venv=$cache/cuda
    install_venv "$venv" "$repo/scripts/lib/requirements-cuda.txt"
    [[ -e $venv/toolkit ]] && return
    local roots=("$venv"/lib/python*/site-packages/nvidia/cu13)
    # Wheels cannot hold the links that nvcc and the linker look for.
    ln -sfn lib "${roots[0]}/lib64"
    ln -sfn libcudart.so.13 "${roots[0]}/lib/libcudart.so"
    ln -sfnr "${roots[0]}" "$venv/toolkit"
}

# Conda clients write the history last, so an interrupted install has none.
has_pytorch() {
    grep -qs "pytorch-$torch_version-$torch_build" "$torch/conda-meta/history"
}

# Prints the client that is to install WHAT.
conda_client() {
    local client
    for client in micromamba "${MAMBA_EXE:-}" mamba conda "${CONDA_EXE:-}"; do
        have "$client" && echo "$client" && return
    done
    say "$1 comes from conda-forge; install micromamba, mamba or conda"
    return 1
}

# Makes a new environment: CLIENT FOLDER PACKAGE...
conda_create() {
    rm -rf "$2"
    CONDA_OVERRIDE_CUDA=12.9 quietly "$1" create --yes --prefix "$2" --override-channels \
        --channel conda-forge "${@:3}"
}

# Returns 1, having said what to install, if there is no conda client.
need_pytorch() {
    local client
    if ! has_pytorch; then
        client=$(conda_client "PyTorch for the stand-in") || return
        locked torch install_pytorch "$client" || exit
    fi
    locked torch install_frameworks || exit
}

# conda-forge's build, since it carries the PTX that the stand-in executes.
install_pytorch() {
    has_pytorch && return
    say "installing PyTorch $torch_version in $torch (10 GB, a few minutes)"
    conda_create "$1" "$torch" "pytorch=$torch_version=$torch_build*" numpy pip ||
        die "could not install PyTorch"
}

install_frameworks() {
    local requirements=$repo/scripts/lib/requirements-frameworks.txt
    cmp -s "$requirements" "$torch/requirements.txt" && return
    say "installing ${requirements#"$repo"/} in $torch"
    quietly "$torch/bin/python" -m pip install --no-deps -r "$requirements" ||
        die "could not install $requirements"
    cp "$requirements" "$torch/requirements.txt"
}

has_llama_cpp() {
    grep -qs "llama.cpp-$llama_cpp_version-cuda129" "$cache/llama.cpp/conda-meta/history"
}

# Returns 1 as need_pytorch does.
need_llama_cpp() {
    local client
    has_llama_cpp && return
    client=$(conda_client llama.cpp) || return
    locked llama.cpp install_llama_cpp "$client" || exit
}

install_llama_cpp() {
    has_llama_cpp && return
    say "installing llama.cpp $llama_cpp_version in $cache/llama.cpp"
    conda_create "$1" "$cache/llama.cpp" "llama.cpp=$llama_cpp_version=cuda129*" ||
        die "could not install llama.cpp"
}

has_actionlint() {
    grep -qs "actionlint-$actionlint_version-" "$cache/actionlint/conda-meta/history"
}

# Puts it on the PATH. Returns 1 as need_pytorch does.
need_actionlint() {
    local client
    have actionlint && return
    if ! has_actionlint; then
        client=$(conda_client actionlint) || return
        locked actionlint install_actionlint "$client" || return
    fi
    PATH+=:$cache/actionlint/bin
}

install_actionlint() {
    has_actionlint && return
    say "installing actionlint $actionlint_version in $cache/actionlint"
    conda_create "$1" "$cache/actionlint" "actionlint=$actionlint_version"
}

# Whether $build was configured with each of the given -Dname=value options.
is_configured() {
    local option
    [[ -f $build/build.ninja ]] || return
    for option in "${@#-D}"; do
        grep -qsxF "${option/=/ = }" "$build/meson-private/cmd_line.txt" || return
    done
}

# Configures $build with the given -Dname=value options. An existing folder keeps its others.
need_configured() {
    local mode=()
    need_packages "${build_packages[@]}"
    need_toolkit
    is_configured "-Dtoolkit=$toolkit" "$@" && return
    [[ -f $build/build.ninja ]] && mode=(--reconfigure)
    quietly meson setup "${mode[@]}" "-Dtoolkit=$toolkit" "$@" "$build" "$repo" ||
        die "could not configure $build"
}

# shellcheck disable=SC2120
need_configured_for_tests() {
    need_packages "${build_packages[@]}" libcriterion-dev
    need_configured -Dtests=enabled -Dstandin=true "$@"
}

# Builds the given files of $build, or `all`.
compile() {
    say "building in $build"
    quietly ninja -C "$build" "$@" 2>&1 | sed '/^\[[0-9]*\/[0-9]*\] /d' >&2 ||
        die "the build failed"
}
