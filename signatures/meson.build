signatures_sources = files(
  'cubin.c', 'disk_cache.c', 'fatbin.c', 'image.c', 'signature.c',
  'ptx/analysis.c', 'ptx/flow.c', 'ptx/index.c', 'ptx/instruction.c', 'ptx/lexer.c',
  'ptx/meaning.c', 'ptx/scope.c', 'ptx/solve.c', 'ptx/typing.c',
)

signatures_hash = custom_target('source_hash.h',
  input: signatures_sources + files('signature.h', 'ptx/flow.h', 'ptx/instruction.h'),
  output: 'source_hash.h',
  command: [find_program('source_hash.sh'), '@INPUT@'],
  capture: true,
)

signatures_libraries = [dependency('libelf'), dependency('liblz4'), zstd, xxhash_headers]
signatures = declare_dependency(
  link_with: static_library('signatures', signatures_sources, signatures_hash,
    include_directories: root_include,
    dependencies: signatures_libraries,
    gnu_symbol_visibility: 'hidden',
  ),
  include_directories: root_include,
  dependencies: signatures_libraries,
)
