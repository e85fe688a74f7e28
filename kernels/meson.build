images = {}
foreach name : ['probe', 'checker']
  ptx = custom_target(name + '.ptx',
    input: name + '.cu', output: name + '.ptx', depfile: name + '.ptx.d',
    command: ptx_command, build_by_default: true,
  )

  # The compiler's dependency file misses .incbin, so the object has a rule of its own.
  images += {name: custom_target(name + '_image.o',
    input: 'image.c', output: name + '_image.o', depends: ptx,
    command: [
      cc.cmd_array(), '-fPIC', '-I', meson.project_source_root(),
      '-DIMAGE="@0@_image"'.format(name), '-DIMAGE_PTX="@0@"'.format(ptx.full_path()),
      '-c', '@INPUT@', '-o', '@OUTPUT@',
    ],
  )}
endforeach
