standin_driver = shared_library('cuda',
  'allocation.c', 'arena.c', 'array.c', 'attributes.c', 'backing.c', 'batch.c', 'capture.c',
  'conditional.c', 'context.c', 'copy.c', 'copy_batch.c', 'copy_peer.c', 'counters.c', 'device.c',
  'errors.c', 'event.c', 'exec.c', 'exec_update.c', 'exports.c', 'fill.c', 'frontier.c',
  'function.c', 'gate.c', 'graph.c', 'graph_edges.c', 'graph_queries.c', 'image.c', 'ipc.c',
  'launch.c', 'launch_legacy.c', 'managed.c', 'module.c', 'node.c', 'node_forms.c', 'object.c',
  'operand.c', 'operation.c', 'peer.c', 'pointer.c', 'pool.c', 'pool_handles.c', 'region.c',
  'scheduler.c', 'settings.c', 'stream.c', 'support.c', 'tap.c', 'tensor_map.c', 'touches.c',
  'user_object.c', 'vmm.c',
  soversion: '1',
  # The typedefs of superseded entry points are declared only for the driver's own build.
  c_args: '-D__CUDA_API_VERSION_INTERNAL',
  # As in NVIDIA's, a preloaded export must not change what cuGetProcAddress returns. The library
  # stays loaded because its threads never end.
  link_args: ['-Wl,-Bsymbolic', '-Wl,-z,nodelete'],
  gnu_symbol_visibility: 'hidden',
  dependencies: [cuda_headers, standin_ptx, threads],
)

if criterion.found()
  test('driver',
    executable('test_driver',
      'tests/capture.c', 'tests/device_calls.c', 'tests/fixture.c', 'tests/graphs.c',
      'tests/kernels.c', 'tests/memory.c', 'tests/nodes.c', 'tests/process.c', 'tests/rare_calls.c',
      'tests/routing.c', 'tests/sharing.c', 'tests/streams.c',
      link_with: standin_driver,
      c_args: '-DCUDA_ENABLE_DEPRECATED',
      dependencies: [cjson, criterion, cuda_headers, libdl, threads],
    ),
    suite: 'unit',
    timeout: 300,
  )
endif
