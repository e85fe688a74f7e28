# scripts/on-standin puts this folder of the build first on PATH.
foreach name : ['python', 'python3']
  configure_file(input: 'python.sh', output: name, copy: true)
endforeach
