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

# The compiler's dependency file misses .incbin, so each object has a rule of its own.
images = {}
foreach name : ['probe', 'checker']
  images += {name: custom_target(name + '_image.o',
    input: 'image.c', output: name + '_image.o', depends: kernel_ptx[name],
    command: [
      cc.cmd_array(), '-fPIC', '-I', meson.project_source_root(),
      '-DIMAGE="@0@_image"'.format(name), '-DIMAGE_PTX="@0@"'.format(kernel_ptx[name].full_path()),
      '-c', '@INPUT@', '-o', '@OUTPUT@',
    ],
  )}
endforeach
