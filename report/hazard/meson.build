hazard_sources = files(
  'destroyed.c',
  'escape.c',
  'footprint.c',
  'freed.c',
  'hazard.c',
  'host_buffer.c',
  'not_finite.c',
  'race.c',
  'specials.c',
  'uses.c',
  'words.c',
)
