test('signatures',
  executable('test_signatures', 'images.c', 'ptx.c',
    dependencies: [criterion, signatures, report_writing],
  ),
  suite: 'unit',
)

# For tests/test_signatures_images.py.
executable('dump_signatures', 'dump.c', dependencies: [signatures, report_writing])
executable('mutate_image', 'mutate.c', dependencies: signatures)
