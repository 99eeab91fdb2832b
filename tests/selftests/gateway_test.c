// SPDX-License-Identifier: GPL-2.0
/*
 * The daemon's gateway, between a scripted client and a mock SMB2 server.
 *
 * runs-on: 6.12/rxe 6.12/siw latest/rxe debug/siw
 * quick: whole
 * debug/siw: -F relaying
 */
#include "gateway/placement.c"
#include "gateway/relaying.c"
#include "gateway/connector.c"

int main(int argc, char **argv)
{
	return run_suites(argc, argv);
}
