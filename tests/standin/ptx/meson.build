ptx_runtime_text = custom_target('ptx_runtime_text',
  input: ['embed.sed', 'abi.h', 'runtime.h'],
  output: 'runtime_text.inc',
  command: [find_program('sed'), '-f', '@INPUT@'],
  capture: true,
)

ptx_dependencies = [dependency('liblz4'), libdl, libm, threads, xxhash, zstd]
ptx_library = static_library('standin_ptx',
  'block.c', 'compiler.c', 'declaration.c', 'emit.c', 'emit_arithmetic.c', 'emit_collective.c',
  'emit_comparison.c', 'emit_control.c', 'emit_conversion.c', 'emit_matrix.c', 'emit_memory.c',
  'emit_operands.c', 'globals.c', 'grid.c', 'image.c', 'index.c', 'kernel.c', 'lexer.c',
  'matrix.c', 'module.c', 'names.c', 'parser.c', 'print.c', 'rounding.c', 'services.c',
  'spawn_quietly.c', 'support.c', 'translate.c', 'warp.c', ptx_runtime_text,
  dependencies: ptx_dependencies,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
standin_ptx = declare_dependency(
  link_with: ptx_library,
  dependencies: ptx_dependencies,
  include_directories: include_directories('.'),
)

if criterion.found()
  test('ptx',
    executable('test_ptx',
      'tests/bench.c', 'tests/cache.c', 'tests/device.c', 'tests/images.c', 'tests/instructions.c',
      'tests/matrices.c', 'tests/memory.c', 'tests/threads.c',
      dependencies: [criterion, standin_ptx],
    ),
    suite: 'unit',
    timeout: 300,
  )
endif
