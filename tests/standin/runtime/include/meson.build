# Triton compiles its launchers against this, and scripts/on-standin does not know the toolkit.
configure_file(input: cuda_root / 'include/cuda.h', output: 'cuda.h', copy: true)
