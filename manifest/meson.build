# Static, so that a program's own SHA256Init cannot take the place of the shim's.
libmd = dependency('libmd', static: true)

manifest_reading = declare_dependency(
  link_with: static_library('manifest', 'listing.c', 'sha256.c',
    include_directories: root_include,
    dependencies: [libmd, report_writing],
    gnu_symbol_visibility: 'hidden',
  ),
  dependencies: [libmd, report_writing],
)
