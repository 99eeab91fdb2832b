#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Linux's cifs mounts an unmodified Samba through the relay, or with HAND_OFF=yes the hand-off.
#
# runs-on: 6.12/rxe 6.12/siw latest/rxe
# quick: whole
# timeout: 600
source "$(dirname "$0")/lib/smb.sh"

# File sizes around the payload of one cifs fragment and around cifs's threshold for direct
# placement, and one whose last read ends inside its buffer.
SIZES=(0 1 1339 1340 1341 4095 4096 4097 $((129 << 10)))
# Sizes that take many of the largest requests, when placed and when sent in messages.
PLACED_SIZE=$((32 << 20))
SIGNED_SIZE=$((8 << 20))

# copy_both_ways SIZE...
# The two directions use different names, so that no cache can answer.
copy_both_ways()
{
	local size original=$SCRATCH/original

	for size; do
		head -c "$size" "$SCRATCH/random" >"$original"
		cp "$original" "$MOUNT/up"
		cmp "$original" "$SHARE/up"
		mv "$original" "$SHARE/down$size"
		cmp "$MOUNT/down$size" "$SHARE/up"
		rm "$MOUNT/up" "$MOUNT/down$size"
	done
}

plain_files_are_placed_directly()
{
	local fetched placed invalidated

	fetched=$(total rdma-read-bytes)
	placed=$(total rdma-write-bytes)
	invalidated=$(total invalidations-sent)
	smb_mount rdma
	copy_both_ways "${SIZES[@]}" $PLACED_SIZE
	expect_growth rdma-read-bytes "$fetched" $PLACED_SIZE
	expect_growth rdma-write-bytes "$placed" $PLACED_SIZE
	expect_growth invalidations-sent "$invalidated" 16
}

signed_files_travel_inline()
{
	local sent received transfers

	sent=$(total bytes-sent)
	received=$(total bytes-received)
	transfers="$(total rdma-reads) $(total rdma-writes)"
	smb_mount rdma,sign
	copy_both_ways "${SIZES[@]}" $SIGNED_SIZE
	expect_growth bytes-sent "$sent" $SIGNED_SIZE
	expect_growth bytes-received "$received" $SIGNED_SIZE
	expect_eq "$(total rdma-reads) $(total rdma-writes)" "$transfers" 'the count of transfers'
}

# small_files_copy OPTIONS [ADDRESS]
small_files_copy()
{
	smb_mount "$@"
	copy_both_ways 1 4097 $((129 << 10)) $((3 << 20))
}

large_directory_lists_whole()
{
	smb_mount "$1"
	diff <(cd "$MOUNT/many" && printf '%s\n' *) <(seq -f 'file-%04g' 5000)
}

# oversized_sealed_read_ends_and_names_the_cure CACHE
oversized_sealed_read_ends_and_names_the_cure()
{
	local before

	head -c 2M "$SCRATCH/random" >"$SHARE/sealed"
	# A reload ends the back-off.
	defer eval 'smbdirectctl reload >/dev/null'
	before=$(grep -c 'reply-too-large.*rsize' "$DAEMON_LOG") || true
	smb_mount "rdma,seal,cache=$1"
	if [[ $1 == strict && -d /sys/module/smbdirect ]]; then
		# When its read-ahead has failed, Linux 7's cifs reads a page at a time.
		timeout 60 cmp "$MOUNT/sealed" "$SHARE/sealed"
	else
		expect_refusal 'error reading' timeout 60 dd if="$MOUNT/sealed" of=/dev/null bs=1M
	fi
	before=$(($(grep -c 'reply-too-large.*rsize' "$DAEMON_LOG") - before))
	((before >= 1 && before <= 12)) || fail "the cure was logged $before times"
}

signed_channel_requests_fail_alone()
{
	hard_client "$SMBRDMA_ADDR4" 445 $SMB_USER "$SMB_NT_HASH" odd "$SHARE" "$SAMBA_PID"
	[[ ${HAND_OFF:-} ]] ||
		wait_until 30 grep -q 'failed: signed-placement.*server signing' "$DAEMON_LOG"
}

require_device
require_commands smbd mount.cifs smbdirectctl jq
samba_start
gateway_start
rdma_client_start
random_file "$SCRATCH/random" $PLACED_SIZE
mkdir "$SHARE/many"
seq -f "$SHARE/many/file-%04g" 5000 | xargs touch

# Only Linux's own transport asks for more than it can reassemble.
[[ $CIFS_TRANSPORT != linux ]] || more=('oversized_sealed_read_ends_and_names_the_cure '{none,strict})
run_cases plain_files_are_placed_directly signed_files_travel_inline \
	'small_files_copy rdma,cache=none' \
	'small_files_copy rdma,vers=3.0' \
	"small_files_copy rdma $SMBRDMA_ADDR6" \
	'small_files_copy rdma,seal,rsize=131072' \
	'large_directory_lists_whole rdma' \
	'large_directory_lists_whole rdma,sign' \
	signed_channel_requests_fail_alone \
	"${more[@]}"
