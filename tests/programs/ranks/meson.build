custom_target(
  'ranks',
  input: 'ranks.cu',
  output: 'ranks',
  depfile: 'ranks.d',
  command: nvcc_command + ['-MMD', '-MF', '@DEPFILE@'],
  build_by_default: true,
)
