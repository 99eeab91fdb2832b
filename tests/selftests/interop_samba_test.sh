#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Every client with Samba behind the relay.
# quick: whole
# needs: adapters-KERNEL
source "$(dirname "$0")/lib/interop.sh"
source "$SELFTESTS/lib/multichannel.sh"

SERVER_MODULE=smbrdma

require_adapters
make_sample
multichannel_start
run_clients 'channel_cut_during_io '{"$SMBRDMA_ADDR4",127.0.0.1} \
	lease_break_takes_the_other_channel
