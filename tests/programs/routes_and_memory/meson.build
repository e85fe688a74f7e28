# The programs look for their kernels beside themselves.
custom_target('routes_and_memory_kernels.ptx',
  input: '../kernels.cu', output: 'kernels.ptx', depfile: 'kernels.ptx.d',
  command: ptx_command, build_by_default: true,
)

routes_support = declare_dependency(
  include_directories: '..',
  link_with: static_library('trial', 'trial.c', include_directories: '..', dependencies: cuda_headers),
  dependencies: program_support,
)

foreach name : [
  'empty_calls', 'every_route', 'execs', 'memory_sources', 'rarer_transfers', 'shared_memory',
  'tensor_maps',
]
  executable(name, name + '.c', dependencies: routes_support, link_depends: driver_to_build)
endforeach

executable('rarer_transfers_per_thread', 'rarer_transfers.c',
  c_args: '-DCUDA_API_PER_THREAD_DEFAULT_STREAM',
  dependencies: routes_support, link_depends: driver_to_build,
)

executable('held_entries', 'held_entries.c', dependencies: libdl)
executable('held_entries_static', 'held_entries.c',
  c_args: '-DSTATIC_RUNTIME',
  dependencies: [
    cuda_headers, cc.find_library('cudart_static', dirs: cuda_libraries), cc.find_library('rt'),
    libdl, threads,
  ],
)
