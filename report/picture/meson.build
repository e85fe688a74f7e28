picture_sources = files(
  'junit.c',
)
