test('shim',
  executable('test_shim',
    'shim_digest.c', 'shim_dtype.c', 'shim_json.c', 'shim_memory.c', 'shim_range_map.c',
    'shim_ring.c', 'shim_rules.c', 'shim_settings.c', 'shim_kernel_name.c', 'shim_transfer.c',
    'shim_sharing.c', 'shim_tensor_map.c', 'shim_tracing.c',
    dependencies: [criterion, cupti_headers, shim_internals],
  ),
  suite: 'unit',
)
subdir('judge')
subdir('signatures')
test('manifest',
  executable('test_manifest', 'manifest_listing.c', dependencies: [criterion, manifest_reading]),
  suite: 'unit',
)
