subdir('ptx')
subdir('driver')
subdir('runtime')
subdir('cublas')
