# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# fio over cifs to ksmbd, with both ends, one end and neither on our transport.
# Source this in place of lib.sh.

source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
# shellcheck source=tests/selftests/lib/interop.sh
source "$SELFTESTS/lib/interop.sh"

# pair SIDE CLIENT SERVER [THRESHOLD]: the ends are linux or ours, and the last is cifs's own
# size from which it places data.
pair()
{
	local work name pattern size depth

	use_module cifs "$2"
	use_module ksmbd "$3"
	[[ -z ${4:-} ]] || echo "$4" >/proc/fs/cifs/rdma_readwrite_threshold
	ksmbd_start
	smb_mount "$OPTIONS"
	for work in "${WORKS[@]}"; do
		IFS='|' read -r name pattern size depth _ <<<"$work"
		fio_sample "$name" "$1" "$pattern" "$size" "$depth"
	done
	expect_ends "$(module_of cifs "$2")" "$(module_of ksmbd "$3")"
	expect_no_reconnects
}

# compare_pairs MOUNT_OPTIONS 'NAME|PATTERN|BLOCK_SIZE|DEPTH|TARGET'...
compare_pairs()
{
	local work

	OPTIONS=rdma,cache=none${1:+,$1}
	WORKS=("${@:2}")
	alternate 'pair both-ours ours ours' 'pair Linux linux linux' 'pair our-cifs ours linux' \
		'pair our-ksmbd linux ours'
	for work in "${WORKS[@]}"; do
		ratio "${work%%|*}" ops/s both-ours Linux "${work##*|}"
		# With one end on an adapter, the target is to be no slower, within the noise of 2%.
		ratio "${work%%|*}" ops/s our-cifs Linux '>=0.98'
		ratio "${work%%|*}" ops/s our-ksmbd Linux '>=0.98'
	done
}

# As compare_pairs, on Linux 7, where the two ends in a guest share one transport.
compare_transports()
{
	local work

	OPTIONS=rdma,cache=none${1:+,$1}
	WORKS=("${@:2}")
	alternate 'pair drop-in ours ours' 'pair Linux linux linux'
	for work in "${WORKS[@]}"; do
		ratio "${work%%|*}" ops/s drop-in Linux "${work##*|}"
	done
}
