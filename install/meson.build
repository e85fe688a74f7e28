# Meson would put a link beside each of these, which neither a manifest nor a wheel can hold.
public_libraries = {'phaseshim-api': api, 'phaseshim-report': reader}
foreach name, library : public_libraries
  custom_target(name + '-copy',
    input: library, output: 'lib@0@.so.0'.format(name), command: ['cp', '@INPUT@', '@OUTPUT@'],
    install: true, install_dir: home,
  )
endforeach

# A wheel's data goes to the top of its environment.
man_folder = for_wheel ? get_option('datadir') / 'share/man' : get_option('mandir')
custom_target('phasediff.1',
  input: ['../docs/phasediff.1.in', '../docs/recording.md'], output: 'phasediff.1',
  command: [python, files('write_man_page.py'), '@INPUT@', phasediff], capture: true,
  env: {'ASAN_OPTIONS': 'detect_leaks=0'},
  install: true, install_dir: man_folder / 'man1',
)

headers = files('../include/phaseshim.h', '../include/phaseshim_report.h')

if for_wheel
  install_subdir('../python/phaseshim',
    install_dir: wheel_python.get_install_dir(pure: false), exclude_directories: '__pycache__',
  )
  wheel_python.install_sources(headers, pure: false, subdir: 'phaseshim/include')
  subdir_done()
endif

install_headers(headers)

pkgconfig = import('pkgconfig')
pkgconfig.generate(
  name: 'phaseshim', libraries: ['-L${libdir}', '-lphaseshim-api'],
  description: 'Phase asserts that run on the GPU, inside CUDA graphs too',
)
pkgconfig.generate(
  name: 'phaseshim-report', libraries: ['-L${libdir}', '-lphaseshim-report'],
  description: 'Reads tensors out of phaseshim recordings',
)

links = {'libphaseshim.so': 'libphaseshim.so'}
foreach name : public_libraries.keys()
  file = 'lib@0@.so.0'.format(name)
  links += {file: file, 'lib@0@.so'.format(name): file}
endforeach
foreach link, file : links
  install_symlink(link, pointing_to: 'phaseshim' / file, install_dir: get_option('libdir'))
endforeach

# Relative, so that the prefix can be moved.
home_from_bin = run_command('realpath', '-ms', get_option('prefix') / home,
  '--relative-to', get_option('prefix') / get_option('bindir'), check: true,
).stdout().strip()
install_symlink('phasediff',
  pointing_to: home_from_bin / 'phasediff', install_dir: get_option('bindir'),
)

meson.add_install_script(python, '-B', files('finish_install.py'), get_option('prefix') / home)
