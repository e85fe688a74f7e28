# scripts/fuzz builds these, in a folder of its own that is set up with clang and the sanitizers.
fuzzed_reading = declare_dependency(
  link_with: static_library('fuzzed-reading', read_sources,
    dependencies: report_writing, build_by_default: false,
  ),
  dependencies: [report_writing, libm],
)
gate = '../../report/gate'
suite_parsing = files(
  gate / 'allow.c', gate / 'baseline.c', gate / 'canonical.c', gate / 'environment.c',
  gate / 'files.c', gate / 'form.c', gate / 'seal.c', gate / 'suite.c', gate / 'summary.c',
  '../../report/cause/label.c',
)
fuzzed = {
  'report': [[], fuzzed_reading],
  'values': [[], fuzzed_reading],
  'rules': [files('../../shim/rules/rules.c'), report_writing],
  'suite': [suite_parsing, [fuzzed_reading, manifest_reading]],
  'fatbin': [[], signatures],
  'cubin': [[], signatures],
  'ptx': [[], signatures],
}
foreach parser, parts : fuzzed
  executable('fuzz-' + parser, parser + '.c', parts[0],
    dependencies: parts[1],
    link_args: '-fsanitize=fuzzer',
    build_by_default: false,
  )
endforeach
