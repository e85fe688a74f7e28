cause_sources = files(
  'label.c',
)
