custom_target(
  'harmless',
  input: 'harmless.cu',
  output: 'harmless',
  depfile: 'harmless.d',
  command: nvcc_command + ['-MMD', '-MF', '@DEPFILE@'],
  build_by_default: true,
)
