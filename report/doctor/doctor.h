/* report/doctor/doctor.h: the commands about the installation. Each gives the exit status. */
#pragma once

int doctor_command(int argc, char **argv);
int where_command(int argc, char **argv);
