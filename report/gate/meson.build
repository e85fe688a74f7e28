gate_sources = files(
  'command_line.c',
  'judging.c',
)
