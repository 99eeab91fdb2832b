// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: io_flusher COMMAND...
 * Runs it as an I/O flusher, whose allocations wait for memory however long
 * that takes, and never call the OOM killer. Its children inherit that.
 */
#include <sys/prctl.h>
#include <unistd.h>

#include "check.h"

int main(int argc, char **argv)
{
	if (argc < 2)
		die("usage: io_flusher COMMAND...");
	MUST(prctl(PR_SET_IO_FLUSHER, 1, 0, 0, 0));
	MUST(execvp(argv[1], argv + 1));
}
