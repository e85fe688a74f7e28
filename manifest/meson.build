# Static, so that a program's own SHA256Init cannot take the place of the shim's.
libmd = dependency('libmd', static: true)

manifest_reading = declare_dependency(
  link_with: static_library('manifest', 'choice.c', 'listing.c', 'manifest.c', 'sha256.c',
    c_args: '-DHOST_ARCHITECTURE="@0@"'.format(host_machine.cpu_family()),
    dependencies: [libmd, report_writing],
    gnu_symbol_visibility: 'hidden',
  ),
  dependencies: [libmd, report_writing],
)
