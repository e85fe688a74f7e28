/* report/gate/commands.h: the commands that run programs. Each is given the words from its name on,
 * and gives the exit status. */
#pragma once

int record_command(int argc, char **argv);
int run_command(int argc, char **argv);
int check_command(int argc, char **argv);
