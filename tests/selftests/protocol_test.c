// SPDX-License-Identifier: GPL-2.0
/*
 * [MS-SMBD] on the wire, against a scripted peer. The cases cover the negotiate,
 * data transfer and credit cases of Microsoft's server test suite, with an echo
 * in place of SMB2 and with shorter timers, and mirror them for the connector.
 *
 * runs-on: 6.12/rxe 6.12/siw latest/rxe debug/rxe
 * quick: whole
 * debug/rxe: -T single_bytes_padded_to_the_receive_size
 * timeout: 300
 */
#include "protocol/accepting.c"
#include "protocol/claims.c"
#include "protocol/connecting.c"
#include "protocol/depths.c"
#include "protocol/fragments.c"
#include "protocol/malformed.c"
#include "protocol/credits.c"
#include "protocol/timers.c"
#include "protocol/remote_memory.c"

int main(int argc, char **argv)
{
	return run_suites(argc, argv);
}
