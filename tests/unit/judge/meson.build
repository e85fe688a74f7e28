test('judge',
  executable('test_judge',
    'compare_values.c', 'document.c', 'index_map.c',
    'infer.c', 'names.c', 'sequence.c',
    dependencies: [criterion, report_judging],
  ),
  suite: 'unit',
)
