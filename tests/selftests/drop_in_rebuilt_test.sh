#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The cifs and ksmbd that "make adapters" rebuilds for a Linux 7 without SMB Direct.
# runs-on: latest/rxe
# needs: adapters-KERNEL
source "$(dirname "$0")/lib/interop.sh"

they_run_on_the_drop_in()
{
	use_shared_transport ours
	insert_built cifs
	insert_built ksmbd
	ksmbd_start
	smb_mount rdma
	expect_ends smbrdma smbrdma
	expect_traffic placed $((2 * SAMPLE_SIZE)) copy_through_mount
}

their_source_is_unchanged()
{
	local source=$SMBRDMA_BUILD/../cache/source-latest/fs/smb

	(cd "$source" && find client server common -name '*.[ch]' -exec cksum {} +) >"$SCRATCH/sums"
	test -s "$SCRATCH/sums"
	(cd "$SMBRDMA_BUILD/adapters/fs/smb" && cut -d ' ' -f 3 "$SCRATCH/sums" | xargs cksum) |
		diff "$SCRATCH/sums" -
}

require_adapters
make_sample
run_cases they_run_on_the_drop_in their_source_is_unchanged
