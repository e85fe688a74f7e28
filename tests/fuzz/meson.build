# scripts/fuzz builds these, in a folder of its own that is set up with clang and the sanitizers.
fuzzed = {
  'cubin': [[], signatures],
  'fatbin': [[], signatures],
  'ptx': [[], signatures],
  'rules': [files('../../shim/rules/rules.c'), report_writing],
}
foreach parser, parts : fuzzed
  executable('fuzz-' + parser, parser + '.c', parts[0],
    dependencies: parts[1],
    link_args: '-fsanitize=fuzzer',
    build_by_default: false,
  )
endforeach
