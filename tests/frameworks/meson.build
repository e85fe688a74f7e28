custom_target(
  'heat.ptx',
  input: 'heat.cu',
  output: 'heat.ptx',
  depfile: 'heat.ptx.d',
  command: ptx_command,
  build_by_default: true,
)

custom_target(
  'recapture',
  input: 'recapture.cu',
  output: 'recapture',
  depfile: 'recapture.d',
  command: nvcc_command + ['-MMD', '-MF', '@DEPFILE@'],
  build_by_default: true,
)

shared_module('lost_update', 'lost_update.c', name_prefix: '', dependencies: cuda_headers)
