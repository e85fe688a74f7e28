xxhash_headers = xxhash.partial_dependency(compile_args: true, includes: true)

report_writing = declare_dependency(
  link_with: static_library('report-writing',
    'json.c', 'output_file.c', 'records.c', 'snapshot.c', 'values_writer.c', 'writer.c',
    include_directories: root_include,
    dependencies: [cjson, zstd, xxhash_headers],
    gnu_symbol_visibility: 'hidden',
  ),
  include_directories: root_include,
  dependencies: [cjson, zstd, xxhash_headers],
)
