probe_ptx = custom_target('probe.ptx',
  input: 'probe.cu', output: 'probe.ptx', depfile: 'probe.ptx.d',
  command: ptx_command, build_by_default: true,
)

# The compiler's dependency file misses .incbin, so the object has a rule of its own.
probe_image = custom_target('image.o',
  input: 'image.c', output: 'image.o', depends: probe_ptx,
  command: [
    cc.cmd_array(), '-fPIC', '-I', meson.project_source_root(),
    '-DPROBE_PTX="@0@"'.format(probe_ptx.full_path()), '-c', '@INPUT@', '-o', '@OUTPUT@',
  ],
)
