doctor_sources = files(
  'home.c',
)
