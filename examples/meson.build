# A toolkit from NVIDIA's installer has lib64, and one from its pip packages has lib.
cuda_libraries = cuda_root / (fs.exists(cuda_root / 'lib64/libcudart.so.13') ? 'lib64' : 'lib')

# Builds one CUDA C program that runs on the stand-in and on any GPU from sm_75.
nvcc_command = [
  find_program(cuda_root / 'bin/nvcc'), '-std=c++17', '-O2', '-Xcompiler', '-Wall,-Wextra',
  '-gencode', 'arch=compute_75,code=compute_75', '@INPUT@', '-o', '@OUTPUT@',
  # This is `-cudart shared`, without the libcudart.so link that the pip packages lack.
  '-cudart', 'none', '-cudadevrt', 'none', '-L', cuda_libraries, '-l:libcudart.so.13',
  # A RUNPATH, unlike an RPATH, yields to the LD_LIBRARY_PATH that selects the stand-in.
  '-Xlinker', '--enable-new-dtags,-rpath,' + cuda_libraries,
]
if get_option('werror')
  nvcc_command += ['-Werror', 'all-warnings', '-Xcompiler', '-Werror']
endif

serve_example = custom_target(
  'serve',
  input: 'serve.cu',
  output: 'serve',
  command: nvcc_command,
  build_by_default: true,
)
