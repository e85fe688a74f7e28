# The manifest lists each of these, and takes its architecture and driver from its text.
kernel_ptx = {}
kernel_files = []
foreach name : ['probe', 'checker', 'trial']
  kernel_ptx += {name: custom_target(name + '.ptx',
    input: name + '.cu', output: name + '.ptx', depfile: name + '.ptx.d',
    command: ptx_command, build_by_default: true,
    install: true, install_dir: home / 'kernels',
  )}
  kernel_files += kernel_ptx[name]
endforeach

# libphaseshim-api.so holds its own, so that a program can ship with that one file. The compiler's
# dependency file misses .incbin, so the object has a rule of its own.
checker_image = custom_target('checker_image.o',
  input: 'image.c', output: 'checker_image.o', depends: kernel_ptx['checker'],
  command: [
    cc.cmd_array(), '-fPIC', '-I', meson.project_source_root(), '-DIMAGE="checker_image"',
    '-DIMAGE_PTX="@0@"'.format(kernel_ptx['checker'].full_path()), '-c', '@INPUT@', '-o', '@OUTPUT@',
  ],
)
