# NVIDIA's cuBLAS carries a private copy of the runtime, and the stand-in's reuses these files.
standin_runtime_core = files('context.c', 'driver.c', 'error.c')
standin_runtime_include = include_directories('.')
standin_exports_template = files('exports.map.in')

# The driver writes its results through the runtime's twin types.
standin_library_c_args = ['-fno-strict-aliasing']

# These are built a second time for programs that use per-thread default streams, and the CUDA
# headers then rename every function in them.
runtime_stream_sources = files('copy.c', 'entry_point.c', 'launch.c', 'stream.c', 'stream_memory.c')
runtime_sources = files(
  'call_configuration.c', 'device.c', 'device_properties.c', 'function.c', 'graph.c',
  'graph_exec.c', 'handles.c', 'memory.c', 'params.c', 'registry.c', 'unimplemented.c',
)

# Meson wants a name of its own for each target, so the two split their file names differently.
standin_runtimes = []
foreach major, file_name : {'12': ['cudart', 'so.12'], '13': ['cudart.so', '13']}
  soname = 'libcudart.so.' + major
  runtime_c_args = standin_library_c_args + ['-DRUNTIME_MAJOR=' + major]
  exports = configure_file(
    input: standin_exports_template,
    output: soname + '.map',
    configuration: {'SONAME': soname, 'PREFIX': 'cuda'},
  )
  runtime_per_thread = static_library(
    'cudart_per_thread_' + major, runtime_stream_sources,
    c_args: runtime_c_args + ['-DCUDA_API_PER_THREAD_DEFAULT_STREAM'],
    dependencies: cuda_headers,
  )
  standin_runtimes += shared_library(
    file_name[0], standin_runtime_core, runtime_sources, runtime_stream_sources,
    'edges_@0@.c'.format(major),
    name_suffix: file_name[1],
    c_args: runtime_c_args,
    link_whole: runtime_per_thread,
    link_args: ['-Wl,-Bsymbolic',
                '-Wl,--version-script=' + meson.current_build_dir() / soname + '.map'],
    link_depends: exports,
    dependencies: [cuda_headers, threads, libdl],
  )
endforeach

# tests/test_standin.py runs these.
if not get_option('tests').disabled()
  foreach default_stream : ['legacy', 'per-thread']
    custom_target(
      'api-check-' + default_stream,
      input: 'api_check.cu',
      output: 'api-check-' + default_stream,
      command: nvcc_command + ['--default-stream', default_stream],
      build_by_default: true,
    )
  endforeach
endif

subdir('bin')
subdir('include')
