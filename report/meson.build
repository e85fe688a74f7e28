zlib = dependency('zlib')
xxhash_headers = xxhash.partial_dependency(compile_args: true, includes: true)

report_writing = declare_dependency(
  link_with: static_library('report-writing',
    'json_source.c', 'secrets.c', 'text_form.c', 'unpacker.c',
    'json.c', 'json_line.c', 'output_file.c', 'records.c', 'snapshot.c', 'values_writer.c', 'writer.c',
    include_directories: root_include,
    dependencies: [cjson, zlib, zstd, xxhash_headers],
    gnu_symbol_visibility: 'hidden',
  ),
  include_directories: root_include,
  dependencies: [cjson, zlib, zstd, xxhash_headers],
)

subdir('read')
subdir('judge')
subdir('cause')
subdir('hazard')
subdir('render')
report_judging = declare_dependency(
  link_with: static_library('report-judging',
    read_sources, judge_sources, cause_sources, hazard_sources, render_sources,
    dependencies: [report_writing, libm],
  ),
  dependencies: [report_writing, libm],
)

subdir('inspect')
report_inspecting = declare_dependency(
  link_with: static_library('report-inspecting', inspect_sources, dependencies: report_judging),
  dependencies: report_judging,
)

subdir('picture')
subdir('gate')
subdir('doctor')
phasediff_sources = [files('phasediff.c'), picture_sources, gate_sources, doctor_sources]
