# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Each run keeps its logs in a directory of its own, LOGS, which its children inherit.

: "${BUILD:=build}"
LOGS=${SMBRDMA_LOGS:-}
if [[ -z $LOGS ]]; then
	mkdir -p "$BUILD/log/runs"
	LOGS=$(mktemp -d "$BUILD/log/runs/$(date +%F-%H%M%S)-XXX")
	chmod 755 "$LOGS"
fi
export SMBRDMA_LOGS=$LOGS

# new_log NAME: makes $LOGS/NAME, and points $BUILD/log/NAME at it.
new_log()
{
	rm -rf "${LOGS:?}/$1"
	mkdir "$LOGS/$1"
	[[ -L $BUILD/log/$1 ]] || rm -rf "${BUILD:?}/log/$1"
	ln -sfnr "$LOGS/$1" "$BUILD/log/$1"
}
