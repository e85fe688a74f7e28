custom_target(
  'corpus',
  input: 'corpus.cu',
  output: 'corpus',
  depfile: 'corpus.d',
  command: nvcc_command + ['-MMD', '-MF', '@DEPFILE@'],
  build_by_default: true,
)
