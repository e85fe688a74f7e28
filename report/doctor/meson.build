doctor_sources = files(
  'check_files.c', 'check_machine.c', 'check_pytorch.c', 'check_trial.c', 'checkup.c', 'doctor.c',
  'home.c',
)
