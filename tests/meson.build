if get_option('standin')
  subdir('standin')
endif
if criterion.found()
  subdir('unit')
endif
if not get_option('tests').disabled()
  subdir('programs')
  subdir('benchmarks')
  subdir('questions')
  subdir('corpus')
  subdir('harmless')
  subdir('frameworks')
endif
if cc.get_id() == 'clang'
  subdir('fuzz')
endif
