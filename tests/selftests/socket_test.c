// SPDX-License-Identifier: GPL-2.0
/*
 * The socket interface, with this module at both ends. Debian's iw_cm leaks
 * the requests of a closing listener, so iWARP has that case on the debug kernel.
 *
 * runs-on: 6.12/rxe 6.12/siw 6.1/rxe latest/rxe debug/siw
 * 6.12/siw: -T listener_with_requests_on_their_way
 * quick: whole
 * timeout: 300
 */
#include "socket/life.c"
#include "socket/framing.c"
#include "socket/closing.c"
#include "socket/listening.c"
#include "socket/options.c"
#include "socket/standard.c"
#include "socket/access.c"
#include "socket/buffers.c"
#include "socket/transfers.c"
#include "socket/keys.c"
#include "socket/flow.c"
#include "socket/limits.c"
#include "socket/removal.c"

int main(int argc, char **argv)
{
	return run_suites(argc, argv);
}
