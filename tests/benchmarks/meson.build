custom_target('kernels.ptx',
  input: 'kernels.cu', output: 'kernels.ptx', depfile: 'kernels.ptx.d',
  command: ptx_command, build_by_default: true,
)

foreach name : ['bandwidth', 'decoder', 'launches']
  executable(name, name + '.c', dependencies: program_support, link_depends: driver_to_build)
endforeach

shared_module('comparing', 'comparing.c', dependencies: report_judging)
