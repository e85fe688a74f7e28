xxhash_headers = xxhash.partial_dependency(compile_args: true, includes: true)

report_writing = declare_dependency(
  link_with: static_library('report-writing',
    'json_source.c',
    'json.c', 'output_file.c', 'records.c', 'snapshot.c', 'values_writer.c', 'writer.c',
    include_directories: root_include,
    dependencies: [cjson, zstd, xxhash_headers],
    gnu_symbol_visibility: 'hidden',
  ),
  include_directories: root_include,
  dependencies: [cjson, zstd, xxhash_headers],
)

report_judging = declare_dependency(
  link_with: static_library('report-judging',
    'read/alloc.c', 'read/clocks.c', 'read/contention.c', 'read/decode.c', 'read/document.c',
    'read/fields.c', 'read/flow.c', 'read/folder.c', 'read/graphs.c', 'read/index_map.c',
    'read/labels.c', 'read/names.c', 'read/phases.c', 'read/process.c', 'read/reader.c',
    'read/retype.c', 'read/run.c', 'read/scope.c', 'read/shapes.c', 'read/skim.c', 'read/tracing.c',
    'read/values.c',
    'judge/align.c', 'judge/alone.c', 'judge/around.c', 'judge/asserts.c', 'judge/claims.c',
    'judge/compare.c', 'judge/compare_digests.c', 'judge/compare_values.c', 'judge/examine.c',
    'judge/gaps.c', 'judge/infer.c', 'judge/inputs.c', 'judge/intake.c', 'judge/lanes.c',
    'judge/marks.c', 'judge/nearness.c', 'judge/noise.c', 'judge/notes.c', 'judge/omissions.c',
    'judge/outputs.c', 'judge/overlaps.c', 'judge/padding.c', 'judge/pair.c', 'judge/passes.c',
    'judge/peers.c', 'judge/retake.c', 'judge/roster.c', 'judge/ruling.c', 'judge/second_run.c',
    'judge/sequence.c', 'judge/sharing.c', 'judge/survival.c', 'judge/trail.c', 'judge/turn.c',
    'judge/verdict.c',
    'render/assert_text.c', 'render/elements.c', 'render/json.c', 'render/layout.c',
    'render/text.c', 'render/whereabouts.c',
    dependencies: [report_writing, libm],
  ),
  dependencies: [report_writing, libm],
)

report_inspecting = declare_dependency(
  link_with: static_library('report-inspecting',
    'inspect/arguments.c', 'inspect/commands.c', 'inspect/describe.c', 'inspect/list.c',
    'inspect/map.c', 'inspect/mapping.c', 'inspect/npy.c', 'inspect/parameters.c',
    'inspect/request.c', 'inspect/roles.c', 'inspect/selection.c', 'inspect/sheet.c',
    'inspect/show.c', 'inspect/statistics.c', 'inspect/subject.c', 'inspect/table.c',
    'inspect/tensor.c',
    dependencies: report_judging,
  ),
  dependencies: report_judging,
)
