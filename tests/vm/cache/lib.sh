# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The cache of downloads and reference builds that all checkouts share.
#
# An entry is a directory named after a digest of the script that fills it and
# of its inputs. It never changes once complete, so readers need no lock, and
# checkouts at different commits do not disturb each other.

: "${CACHE:?is set by the Makefile}" "${DEBIAN_ARCH:?is set by the Makefile}"
CHECKOUT=$PWD
# shellcheck source=tests/vm/cache/debian.sh
source tests/vm/cache/debian.sh

# cache_entry LINK DESCRIPTION INPUT...
# Points LINK at the entry, first calling the caller's fill() in it if needed.
cache_entry()
{
	local link=$1 description=$2 key entry
	shift 2

	key=$({ cat "$0"; echo "$@"; } | sha256sum)
	entry=$CACHE/$(basename "$0" .sh)-${key:0:12}
	mkdir -p "$CACHE" "${link%/*}"
	if [[ ! -e $entry/.complete ]]; then
		(
			flock 9
			[[ ! -e $entry/.complete ]] || exit 0
			echo "  CACHE   $description"
			rm -rf "$entry"
			mkdir "$entry"
			cd "$entry" || exit
			fill
			touch "$entry/.complete"
		) 9>"$entry.lock"
	fi
	[[ $(readlink "$link") == "$entry" ]] || ln -sfn "$entry" "$link"
}

# apply_patches LINUX_TREE PATCH...: from tests/vm/patches/. Each must fit exactly.
apply_patches()
{
	local patch

	for patch in "${@:2}"; do
		patch -d "$1" -p 1 --forward --fuzz=0 --quiet --no-backup-if-mismatch \
			<"$CHECKOUT/$patch" && continue
		echo "$patch no longer fits Debian's Linux: adapt it, or drop it if the fault is gone" >&2
		return 1
	done
}
