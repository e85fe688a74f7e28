foreach name : [
  'address_ranges', 'callbacks', 'graph_order', 'mapped_ring', 'mixed_edges', 'node_ids',
  'refusals', 'setters_after_update', 'tensor_map_bytes', 'unsafe_calls', 'waiting_stream',
]
  executable(name, name + '.c',
    include_directories: root_include,
    dependencies: [program_support, cupti_headers], link_depends: driver_to_build,
  )
endforeach

foreach name : ['runtime_handles', 'runtime_loading']
  custom_target(name,
    input: name + '.cu', output: name, depfile: name + '.d', depends: driver_to_build,
    command: [nvcc_command, '-MMD', '-MF', '@DEPFILE@', '-I', cuda_root / 'extras/CUPTI/include',
              driver_to_link, '-ldl'],
    build_by_default: true,
  )
endforeach

# The programs look for their kernels beside themselves.
custom_target('questions-kernels.ptx',
  input: '../programs/kernels.cu', output: 'kernels.ptx', depfile: 'kernels.ptx.d',
  command: ptx_command, build_by_default: true,
)
