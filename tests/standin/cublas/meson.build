gemm_ptx = custom_target(
  'gemm.ptx',
  input: 'gemm_kernels.cu',
  output: 'gemm.ptx',
  depfile: 'gemm.ptx.d',
  command: ptx_command,
)
gemm_ptx_header = custom_target(
  'gemm_ptx.h',
  input: gemm_ptx,
  output: 'gemm_ptx.h',
  command: [cuda_root / 'bin/bin2c', '--static', '--const', '--padd', '0', '--name', 'gemm_ptx',
            '@INPUT@'],
  capture: true,
)

cublas_sources = [
  files('gemm.c', 'handle.c', 'products.c', 'unimplemented.c'), gemm_ptx_header,
  standin_runtime_core,
]

standin_cublas = []
# Meson wants a name of its own for each target, so the versions split their file names differently.
foreach library : [
  {'name': 'cublas', 'suffix': 'so.12', 'major': '12', 'sources': cublas_sources},
  {'name': 'cublas.so', 'suffix': '13', 'major': '13', 'sources': cublas_sources},
  {'name': 'cublasLt', 'suffix': 'so.12', 'major': '12', 'sources': files('lt.c')},
]
  soname = 'lib@0@.@1@'.format(library['name'], library['suffix'])
  exports = configure_file(
    input: standin_exports_template,
    output: soname + '.map',
    configuration: {'SONAME': soname, 'PREFIX': 'cublas'},
  )
  standin_cublas += shared_library(
    library['name'], library['sources'],
    name_suffix: library['suffix'],
    c_args: standin_library_c_args + ['-DRUNTIME_MAJOR=' + library['major']],
    include_directories: standin_runtime_include,
    link_args: ['-Wl,-Bsymbolic',
                '-Wl,--version-script=' + meson.current_build_dir() / soname + '.map'],
    link_depends: exports,
    dependencies: [cuda_headers, threads, libdl],
  )
endforeach
