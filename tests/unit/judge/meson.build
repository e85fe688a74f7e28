test('judge',
  executable('test_judge',
    'document.c', 'index_map.c', 'infer.c', 'names.c', 'sequence.c',
    dependencies: [criterion, report_judging],
  ),
  suite: 'unit',
)
