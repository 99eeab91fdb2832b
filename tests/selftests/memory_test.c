// SPDX-License-Identifier: GPL-2.0
/*
 * max-memory: each connection's share, what it borrows beyond that, and how that comes back.
 *
 * runs-on: 6.12/rxe 6.12/siw 6.1/rxe latest/rxe debug/rxe
 * quick: -F many
 * debug/rxe: -F many
 * 6.12/siw: -F many
 * 6.1/rxe: -F many
 * timeout: 600
 */
#include "memory/budget.c"
#include "memory/slices.c"
#include "memory/many.c"

int main(int argc, char **argv)
{
	return run_suites(argc, argv);
}
