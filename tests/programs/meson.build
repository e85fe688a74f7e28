program_kernels = custom_target('kernels.ptx',
  input: 'kernels.cu', output: 'kernels.ptx', depfile: 'kernels.ptx.d',
  command: ptx_command, build_by_default: true,
)

# Linked by flags, so that Meson adds no run path: the driver is whichever the loader finds.
if get_option('standin')
  driver_to_link = ['-L' + fs.parent(standin_driver.full_path()), '-l:libcuda.so.1']
  driver_to_build = [standin_driver]
else
  driver_to_link = ['-L' + cuda_libraries / 'stubs', '-lcuda']
  driver_to_build = []
endif

program_support = declare_dependency(
  link_with: static_library('program-support', 'support.c', dependencies: cuda_headers),
  link_args: driver_to_link,
  dependencies: [cuda_headers, libdl, libm, threads],
)

foreach name : [
  'deep_model', 'intermediates', 'large_cache',
  'backlog', 'bulk_upload', 'context_reset', 'device_fault', 'element_types',
  'first_use_beside_capture', 'forks', 'graph_edits', 'graph_order', 'graph_shapes',
  'graph_transfer_edits', 'hazards', 'lookups',
  'memory_kinds', 'module_global', 'pipeline', 'refused_calls', 'released_memory', 'routes',
  'threads', 'transfers',
]
  executable(name, name + '.c', dependencies: program_support, link_depends: driver_to_build)
endforeach

foreach name, sources : {
  'end_pointer': [],
  'foreign_stream': [],
  'graph_lifetimes': [],
  'loaded_images': [],
  'managed_beside_copies': [],
  'many_graphs': [],
  'overlapping_graphs': [],
  'nvtx_ranges': [],
  'watched_cache': [],
  'long_run': [],
  'random_graphs': ['random_graphs_build.c'],
}
  executable(name, name + '.c', sources, dependencies: program_support, link_depends: driver_to_build)
endforeach

foreach name : ['phase_checker', 'phase_script']
  executable(name, name + '.c',
    include_directories: api_include, link_with: api,
    dependencies: program_support, link_depends: driver_to_build,
  )
endforeach

executable('transfers_per_thread', 'transfers.c',
  c_args: '-DCUDA_API_PER_THREAD_DEFAULT_STREAM',
  dependencies: program_support, link_depends: driver_to_build,
)

shared_module('slow_disk', 'slow_disk.c', name_prefix: '')
shared_module('loaded_images_plugin', 'loaded_images_plugin.c', name_prefix: '')
shared_module('lookups_plugin', 'lookups_plugin.c', name_prefix: '', dependencies: libdl)

subdir('ranks')
subdir('routes_and_memory')

foreach name : ['bypass', 'cupti_absence', 'cupti_client', 'timed_graphs']
  executable(name, name + '.c',
    dependencies: [program_support, cupti_headers], link_depends: driver_to_build,
  )
endforeach
if get_option('standin')
  executable('cupti_client_linked', 'cupti_client.c',
    c_args: '-DLINKED',
    link_args: ['-L' + fs.parent(standin_cupti['13'].full_path()), '-l:libcupti.so.13'],
    link_depends: driver_to_build + [standin_cupti['13']],
    dependencies: [program_support, cupti_headers],
  )
endif

executable('tiny_model', 'tiny_model.c', dependencies: program_support, link_depends: driver_to_build)

custom_target('endings.ptx',
  input: 'endings.cu', output: 'endings.ptx', depfile: 'endings.ptx.d',
  command: ptx_command, build_by_default: true,
)
foreach name : ['crowd', 'endings', 'habits']
  executable(name, name + '.c', dependencies: program_support, link_depends: driver_to_build)
endforeach
executable('own_libraries', 'own_libraries.c',
  include_directories: root_include, export_dynamic: true,
  dependencies: program_support, link_depends: driver_to_build,
)
executable('reloads', 'reloads.c', dependencies: libdl)
shared_module('reloads_plugin', 'reloads_plugin.c',
  name_prefix: '', dependencies: program_support, link_depends: driver_to_build,
)
foreach name : ['failing_allocator', 'killing_disk', 'own_allocator']
  shared_module(name, name + '.c', name_prefix: '', override_options: 'b_sanitize=none')
endforeach
