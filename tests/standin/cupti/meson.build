callback_names = custom_target(
  'callback_names.def',
  output: 'callback_names.def',
  command: [find_program('list-callbacks'), cuda_root],
  capture: true,
)

# Meson wants a name of its own for each target, so the two split their file names differently.
standin_cupti = {}
foreach major, file_name : {'12': ['cupti', 'so.12'], '13': ['cupti.so', '13']}
  soname = 'libcupti.so.' + major
  exports = configure_file(
    input: standin_exports_template,
    output: soname + '.map',
    configuration: {'SONAME': soname, 'PREFIX': 'cupti'},
  )
  standin_cupti += {major: shared_library(
    file_name[0], 'activity.c', 'callbacks.c', 'library.c', callback_names,
    name_suffix: file_name[1],
    c_args: '-DCUPTI_MAJOR=' + major,
    link_args: ['-Wl,-Bsymbolic', '-Wl,-z,nodelete',
                '-Wl,--version-script=' + meson.current_build_dir() / soname + '.map'],
    link_depends: exports,
    dependencies: [cupti_headers, threads, libdl],
  )}
endforeach

if criterion.found()
  test('standin-cupti',
    executable('test_cupti', 'tests/strictness.c', '../driver/tests/fixture.c',
      link_with: [standin_driver, standin_cupti['13']],
      dependencies: [cjson, criterion, cupti_headers, libdl, threads],
    ),
    suite: 'unit',
    timeout: 300,
  )
endif
