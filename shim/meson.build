# Outputs go to the top of the build folder, so the targets are declared in the root meson.build.
preload_sources = files(
  '../cupti/nvtx.c',
  '../cupti/ranges.c',
  'message.c',
  'preload/cupti_slot.c',
  'preload/exec_exports.c',
  'preload/exports.c',
  'preload/guard.c',
  'preload/link.c',
  'preload/marks.c',
  'preload/routing.c',
  'preload/torch_exports.c',
)

shim = static_library('shim',
  'context.c', 'driver.c', 'entry.c', 'kernel_table.c', 'memory.c', 'message.c', 'plan.c',
  'probe_launch.c', 'provenance.c', 'range_map.c', 'recorder.c', 'report_files.c', 'ring.c',
  'arguments.c', 'held_image.c', 'images.c', 'kernel_name.c',
  'settings.c', 'steps.c', 'transfer.c', 'watch.c', 'work.c',
  'checkers.c', 'violations.c', 'rules/asserts.c', 'rules/rules.c', '../phase/monitor.c',
  'graph/bracket.c', 'graph/capture.c', 'graph/mirror.c', 'graph/outline.c', 'graph/pairing.c',
  'graph/probed.c', 'graph/replay.c', 'graph/shadow.c', 'graph/surgery.c', 'graph/survey.c',
  'handlers/graph_edits.c', 'selection.c',
  'names/names.c', 'names/native_caller.c', 'names/python_caller.c', 'names/symbols.c',
  'names/text_ids.c',
  'handlers/allocations.c', 'handlers/contexts.c', 'handlers/graphs.c', 'handlers/launches.c',
  'handlers/torch.c', 'handlers/transfers.c',
  'handlers/batches.c', 'handlers/ipc.c', 'handlers/modules.c', 'handlers/pools.c',
  'handlers/tensor_maps.c', 'handlers/unseen.c', 'handlers/virtual_memory.c',
  'lifetimes.c', 'needs.c', 'pageable.c', 'reach.c', 'rest.c', 'share.c', 'tensor_map.c',
  'tracing/arguments.c', 'tracing/bypass.c', 'tracing/late.c', 'tracing/own_calls.c',
  'tracing/tracing.c',
  '../cupti/activity.c', '../cupti/calls.c', '../cupti/library.c', '../cupti/lineage.c',
  '../cupti/subscriber.c',
  'probe_image.c',
  include_directories: root_include,
  dependencies: [cupti_headers, manifest_reading, report_writing, signatures, threads],
  gnu_symbol_visibility: 'hidden',
)

shim_internals = declare_dependency(
  link_with: shim,
  dependencies: [
    dependency('libelf'), signatures,
    cuda_headers, libdl, libm, manifest_reading, report_writing, threads,
    cc.find_library('iberty', static: true),
  ],
)
