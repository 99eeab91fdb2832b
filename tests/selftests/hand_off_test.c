// SPDX-License-Identifier: GPL-2.0
/*
 * The socket's SMB2 mode, the preload library and the daemon's hand-off, between a scripted client
 * and a mock SMB2 server. The cases of gateway/placement.c are the relay's too.
 *
 * runs-on: 6.12/rxe 6.12/siw 6.1/rxe latest/rxe debug/rxe
 * quick: whole
 */
#include "gateway/placement.c"
#include "hand_off/stream.c"
#include "hand_off/splice.c"
#include "hand_off/bounds.c"
#include "hand_off/preload.c"
#include "hand_off/daemon.c"

int main(int argc, char **argv)
{
	const char **words = calloc(argc + 4, sizeof(*words));

	rig.hands_off = true;
	if (strstr(getenv("LD_PRELOAD") ?: "", "libsmbdirect")) {
		free(words);
		return run_suites(argc, argv);
	}

	/* The mock server is this program. */
	CHECK(words);
	memcpy(words, (const char *[]){ "smbdirectctl", "run", "--" }, 3 * sizeof(*words));
	memcpy(words + 3, argv, argc * sizeof(*words));
	return MUST(execvp(*words, (char **)words));
}
