// SPDX-License-Identifier: GPL-2.0
/* Makes a program of the released "perf" alone, since the rest needs a library that this tree does not. */
#include "commands/command.h"

int main(int argc, char **argv)
{
	return command_run(&perf_command, argc - 1, argv + 1);
}
