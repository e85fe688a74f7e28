if get_option('standin')
  subdir('standin')
endif
if criterion.found()
  subdir('unit')
endif
