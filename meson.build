project('phaseshim', 'c',
  version: '0.1.0',
  meson_version: '>= 0.61',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
fs = import('fs')
add_project_arguments(
  '-D_GNU_SOURCE', '-DPHASESHIM_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow', '-Wstrict-prototypes', '-Wvla',
  language: 'c',
)
root_include = include_directories('.')

cuda_root = get_option('toolkit')
if cuda_root == ''
  cuda_root = fs.parent(fs.parent(find_program('nvcc').full_path()))
endif
# Headers only: nothing here links against NVIDIA's libraries.
cuda_headers = declare_dependency(compile_args: ['-isystem', cuda_root / 'include'])
if not cc.has_header_symbol('cudaTypedefs.h', 'PFN_cuCtxSynchronize_v13000',
                            dependencies: cuda_headers)
  error('@0@ has no CUDA 13 headers. Run scripts/setup, or set -Dtoolkit.'.format(cuda_root))
endif

cupti_headers = declare_dependency(
  compile_args: ['-isystem', cuda_root / 'extras/CUPTI/include'],
  dependencies: cuda_headers,
)
if not cc.has_header('cupti_activity.h', dependencies: cupti_headers)
  error('@0@ has no CUPTI headers. Run scripts/setup, or set -Dtoolkit.'.format(cuda_root))
endif

# nvcc 13 writes PTX that 12.x drivers refuse, so device code goes through clang. Naming no
# toolkit keeps clang from raising the PTX version to that of one it finds.
clang = find_program('clang')
ptx_command = [
  clang, '-x', 'cuda', '--cuda-device-only', '-nocudainc', '-nocudalib',
  '--cuda-path=/nonexistent', '--cuda-gpu-arch=sm_75', '-Xclang', '-target-feature', '-Xclang',
  '+ptx63', '-O2', '-Wall', '-Werror', '-I', meson.project_source_root(),
  '-MD', '-MF', '@DEPFILE@', '-S', '@INPUT@', '-o', '@OUTPUT@',
]

threads = dependency('threads')
libdl = cc.find_library('dl', required: false)
libm = cc.find_library('m', required: false)
zstd = dependency('libzstd')
xxhash = dependency('libxxhash')
cjson = dependency('libcjson')
criterion = dependency('criterion', required: get_option('tests'))

# One folder holds the whole product, as the build folder does, so it can be moved.
for_wheel = get_option('wheel')
if for_wheel
  wheel_python = import('python').find_installation()
  home = wheel_python.get_install_dir(pure: false, subdir: 'phaseshim/home')
else
  home = get_option('libdir') / 'phaseshim'
endif
python = find_program('python3')

subdir('kernels')
subdir('report')
subdir('manifest')
subdir('signatures')
subdir('shim')

# Always stale, since the commit can change with no file that Meson knows.
manifest = custom_target('manifest.json',
  input: kernel_files, output: 'manifest.json', build_always_stale: true,
  command: [
    python, files('install/write_manifest.py'), '--output', '@OUTPUT@',
    '--source', meson.project_source_root(), '--version', meson.project_version(),
    '--host', host_machine.cpu_family(),
    '--build', 'compiler=@0@ @1@'.format(cc.get_id(), cc.version()),
    '--build', 'device_compiler=clang ' + run_command(clang, '-dumpversion', check: true).stdout().strip(),
    '--build', 'cuda_headers=' + cc.get_define('CUDA_VERSION', prefix: '#include <cuda.h>',
                                               dependencies: cuda_headers),
    '--build', 'type=' + get_option('buildtype'), '@INPUT@',
  ],
  install: true, install_dir: home,
)

# A sanitizer's runtime calls dlsym before it is ready to check anything, so the preload goes without.
preload = shared_library('phaseshim', preload_sources,
  dependencies: [cuda_headers, libdl, threads],
  c_args: '-funwind-tables',
  link_args: ['-Wl,-Bsymbolic',
              '-Wl,--version-script=' + meson.current_source_dir() / 'shim/preload/versions.map'],
  link_depends: 'shim/preload/versions.map',
  gnu_symbol_visibility: 'hidden',
  override_options: 'b_sanitize=none',
  install: true, install_dir: home,
)
# It gets a libc of its own, in which no sanitizer's runtime could start.
deps = shared_library('phaseshim-deps', 'shim/libraries/deps.c',
  dependencies: [cjson, dependency('zlib'), signatures_libraries],
  override_options: 'b_sanitize=none',
  install: true, install_dir: home,
)
core = shared_library('phaseshim-core',
  'shim/allocation.c', 'shim/core.c', 'shim/libraries/borrow.c', manifest,
  dependencies: [shim_internals, manifest_reading],
  link_args: ['-Wl,--exclude-libs,ALL', '-Wl,-z,nodelete', '-static-libgcc',
              '-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc',
              '-Wl,--wrap=strdup,--wrap=strndup,--wrap=tsearch'],
  link_depends: deps,
  gnu_symbol_visibility: 'hidden',
  install: true, install_dir: home,
)
phasediff = executable('phasediff', phasediff_sources,
  dependencies: [report_inspecting, manifest_reading],
  install: true, install_dir: home,
)
executable('phaseshim-trial', 'trial/main.c',
  dependencies: [cuda_headers, libdl, manifest_reading],
  install: true, install_dir: home,
)

# Apart from the preload, since a program that linked that would always be recorded. Its thread and
# its exit handler must outlive a dlclose.
api = shared_library('phaseshim-api',
  'api/checker.c', 'api/error.c', 'api/host.c', 'api/marks.c', 'api/names.c', 'phase/monitor.c', 'shim/message.c',
  checker_image,
  dependencies: [cuda_headers, libdl, threads],
  link_args: '-Wl,-z,nodelete',
  gnu_symbol_visibility: 'hidden',
  soversion: '0',
)
api_include = include_directories('include')

reader = shared_library('phaseshim-report', 'report/inspect/library.c',
  dependencies: report_inspecting,
  link_args: '-Wl,--exclude-libs,ALL',
  gnu_symbol_visibility: 'hidden',
  soversion: '0',
)

subdir('install')
# These need nvcc, and a wheel is built with CUDA's headers alone.
if not for_wheel
  subdir('examples')
  subdir('tests')
endif
