#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Kernel memory for both ends of a connection between sockets.
source "$(dirname "$0")/../lib.sh"
source "$(dirname "$0")/../memory.sh"

COUNT=100
QUIET='memory after one exchange'
BURST='memory after a burst'

socket_pairs()
{
	FREE_BEFORE=$(free_memory)
	coproc hold_pairs "$SMBRDMA_ADDR4" $COUNT
	defer stop $!
	read -r <&"${COPROC[0]}"
	sample "$QUIET" smbrdma "$(cost_of_each)"
	echo burst >&"${COPROC[1]}"
	read -r <&"${COPROC[0]}"
	sample "$BURST" smbrdma "$(cost_of_each)"
	expect_eq "$(smbdirectctl conn list --json | jq length)" $((2 * COUNT)) 'our connections'
}

linux_pairs()
{
	sample_linux "$QUIET" "$BURST"
}

ROUNDS=${ROUNDS:-1} alternate socket_pairs linux_pairs
ratio "$QUIET" KiB smbrdma Linux '<=0.25'
ratio "$BURST" KiB smbrdma Linux
