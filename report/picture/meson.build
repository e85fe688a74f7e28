# The compiler's dependency file misses .incbin, so the object has a rule of its own.
page_files = custom_target('page_files.o',
  input: 'page_files.c', output: 'page_files.o',
  depend_files: files(
    'page/chart.js', 'page/common.js', 'page/hazards.js', 'page/heat_map.js', 'page/page.css',
    'page/page.html', 'page/page.js', 'page/route.js', 'page_files.h',
  ),
  command: [
    cc.cmd_array(), '-fPIC', '-I', meson.project_source_root(),
    '-I', meson.current_source_dir() / 'page', '-c', '@INPUT@', '-o', '@OUTPUT@',
  ],
)

picture_sources = [page_files] + files(
  'account.c',
  'captions.c',
  'column.c',
  'destination.c',
  'heat_map.c',
  'junit.c',
  'overlay.c',
  'page.c',
  'page_data.c',
  'pictures.c',
  'probe_effect.c',
  'results.c',
  'route.c',
  'schedule.c',
  'series.c',
  'standing.c',
  'timeline.c',
  'trace_writer.c',
)
