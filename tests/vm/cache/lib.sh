# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The cache of downloads and reference builds that all checkouts share.
#
# An entry is a directory named after a digest of the script that fills it and
# of its inputs. It never changes once complete, so readers need no lock, and
# checkouts at different commits do not disturb each other.

: "${CACHE:?is set by the Makefile}"

# cache_entry LINK DESCRIPTION INPUT...
# Points LINK at the entry, first calling the caller's fill() in it if needed.
cache_entry()
{
	local link=$1 description=$2 key entry
	shift 2

	key=$({ cat "$0"; echo "$@"; } | sha256sum)
	entry=$CACHE/${link##*/}-${key:0:12}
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

# Runs an apt tool on package lists of our own, as if nothing were installed.
# That needs no privilege, and makes apt name every dependency.
private_apt()
{
	local tool=$1 state=$CACHE/apt
	shift

	mkdir -p "$state/lists/partial" "$state/archives/partial"
	(
		local options=(-o "Dir::State::lists=$state/lists" -o "Dir::Cache=$state"
			-o Dir::State::status=/dev/null -o Debug::NoLocking=1
			-o "APT::Sandbox::User=$(id -un)" -o Acquire::Retries=3)

		flock 8
		if [[ -z $(find "$state" -maxdepth 1 -name updated -mmin -60) ]]; then
			apt-get "${options[@]}" -qq update >&2 || exit
			touch "$state/updated"
		fi
		"$tool" "${options[@]}" "$@"
	) 8>"$state/lock"
}

# dependency PACKAGE PATTERN: the direct dependencies that match PATTERN.
dependency()
{
	private_apt apt-cache depends --important "$1" |
		awk -v pattern="$2" '$1 ~ /Depends:/ && $2 ~ pattern { print $2; found = 1 }
			END { exit !found }'
}

# with_dependencies PACKAGE...
with_dependencies()
{
	private_apt apt-get install --simulate --no-install-recommends "$@" |
		awk '$1 == "Inst" { print $2 }'
}

# unpack DIRECTORY PACKAGE...: downloads and extracts, running no package script.
unpack()
{
	local directory=$1 debs
	shift

	mkdir -p "$directory"
	debs=$(mktemp -d -p "$PWD")
	(cd "$debs" && private_apt apt-get -qq download "$@")
	# shellcheck disable=SC2016 # for the inner shell to expand
	find "$debs" -name '*.deb' -print0 | xargs -0 -n 1 -P "$(nproc)" bash -o pipefail -c \
		'dpkg-deb --fsys-tarfile "$1" | tar -x --keep-directory-symlink -C "$0" \
			--exclude=./usr/share/{doc,info,locale,man}' "$directory"
	rm -r "$debs"
}
