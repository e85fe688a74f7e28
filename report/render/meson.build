render_sources = files(
  'assert_text.c',
  'elements.c',
  'json.c',
  'layout.c',
  'text.c',
  'whereabouts.c',
)
