# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Debian's packages, of any suite and architecture, from this machine's mirror.
# Nothing here installs a package or needs privilege. The caller sets "suite".

# private_apt NAME TOOL ARGUMENT...
# Runs an apt tool on package lists of our own, as if nothing were installed,
# which makes apt name every dependency. NAME is a suite; SUITE+backports, which
# prefers that suite's backports; or "host" for the sources of this machine.
private_apt()
{
	local name=$1 tool=$2 state=$CACHE/apt/$1-$DEBIAN_ARCH
	shift 2

	mkdir -p "$state/lists/partial" "$state/archives/partial"
	(
		local options=(-o "Dir::State::lists=$state/lists" -o "Dir::Cache=$state"
			-o Dir::Cache::pkgcache=pkgcache.bin -o Dir::State::status=/dev/null
			-o Debug::NoLocking=1 -o "APT::Sandbox::User=$(id -un)"
			-o Acquire::Retries=3 -o Acquire::Languages=none)

		[[ $name == host ]] || options+=(-o "Dir::Etc::SourceList=$state/sources.list"
			-o Dir::Etc::SourceParts=/dev/null -o Dir::Etc::Preferences=/dev/null
			-o Dir::Etc::PreferencesParts=/dev/null -o "APT::Architecture=$DEBIAN_ARCH"
			-o "APT::Architectures=$DEBIAN_ARCH" -o APT::Default-Release=)
		[[ $name != *+backports ]] || options+=(-o "APT::Default-Release=${name/+/-}")
		flock 8
		if [[ -z $(find "$state" -maxdepth 1 -name updated -mmin -60) ]]; then
			if [[ $name == host ]]; then
				# Only Debian's own sources matter, and sources_of looks for those.
				apt-get "${options[@]}" -qq update &>"$state/update.log" || :
			else
				sources_of "$name" >"$state/sources.list" || exit
				apt-get "${options[@]}" -qq update >&2 || exit
			fi
			touch "$state/updated"
		fi
		# A download only reads the lists, and may take long.
		[[ " $* " != *' download '* ]] || flock -u 8
		"$tool" "${options[@]}" "$@"
	) 8>"$state/lock"
}

# archive_address LABEL: where this machine's apt gets that archive of Debian's.
archive_address()
{
	# shellcheck disable=SC2016 # apt's own placeholder
	private_apt host apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' \
		"Label: $1" 'Component: main' 'Identifier: Packages' | sed -n 1p
}

# sources_of SUITE: its sources.list.
sources_of()
{
	local mirror security signed='[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]'

	if [[ $1 == *+backports ]]; then
		sources_of "${1%+*}" && sources_of "${1/+/-}"
		return
	fi
	mirror=$(archive_address Debian)
	security=$(archive_address Debian-Security)
	if [[ -z $mirror ]]; then
		cat "$CACHE/apt/host-$DEBIAN_ARCH/update.log" >&2
		rm -f "$CACHE/apt/host-$DEBIAN_ARCH/updated"
		echo "None of this machine's apt sources is a Debian mirror that answers" >&2
		return 1
	fi
	echo "deb $signed $mirror $1 main"
	[[ -z $security || $1 == *-backports ]] || echo "deb $signed $security $1-security main"
}

# host_suite: of this machine. Guests run it too, except with KERNEL=latest.
host_suite()
(
	# shellcheck source=/dev/null
	source /etc/os-release
	if [[ ! ${VERSION_CODENAME:-} =~ ^(bookworm|trixie)$ ]]; then
		echo "This target needs Debian 12 or 13, not $PRETTY_NAME" >&2
		exit 1
	fi
	echo "$VERSION_CODENAME"
)

# guest_suite KERNEL: of the programs in its guests.
guest_suite()
{
	if [[ $1 == latest ]]; then
		echo trixie
	else
		host_suite
	fi
}

# look_up_kernel KERNEL [SUITE_OF_6.12]
# Sets "suite", and the "release" and package "version" of its newest such kernel.
# shellcheck disable=SC2034 # for the caller
look_up_kernel()
{
	local flavour=${DEBIAN_ARCH/arm64/arm64-16k} meta headers

	case $1 in
	6.1) suite=bookworm ;;
	latest) suite=trixie-backports ;;
	*) suite=${2:-$(host_suite)} ;;
	esac
	meta=linux-headers-$flavour
	[[ $1/$suite != 6.12/bookworm ]] || meta=linux-headers-6.12-$flavour
	# The package of one release can appear before its image; the meta-package waits for both.
	if ! headers=$(dependency "$meta" '^linux-headers-'); then
		sources_of "$suite" >&2
		# apt-get update succeeds even if a list could not be fetched.
		rm -f "$CACHE"/apt/*/updated
		echo "Those sources have no $meta. Do this machine's include Debian's security updates?" >&2
		return 1
	fi
	release=${headers#linux-headers-}
	version=$(private_apt "$suite" apt-cache show --no-all-versions "$meta" |
		sed -n 's/^Version: //p')
}

# dependency PACKAGE PATTERN: the direct dependencies that match PATTERN.
dependency()
{
	private_apt "$suite" apt-cache depends --important "$1" |
		awk -v pattern="$2" '$1 ~ /Depends:/ && $2 ~ pattern { print $2; found = 1 }
			END { exit !found }'
}

# unpack DIRECTORY PACKAGE...: downloads and extracts, running no package script.
unpack()
{
	local directory=$1 debs merged
	shift

	for merged in bin sbin lib lib64; do
		mkdir -p "$directory/usr/$merged"
		ln -sfn usr/$merged "$directory/$merged"
	done
	debs=$(mktemp -d -p "$PWD")
	(cd "$debs" && private_apt "$suite" apt-get -qq download "$@")
	# shellcheck disable=SC2016 # for the inner shell to expand
	find "$debs" -name '*.deb' -print0 | xargs -0 -n 1 -P "$(nproc)" bash -o pipefail -c \
		'dpkg-deb --fsys-tarfile "$1" | tar -x --keep-directory-symlink -C "$0" \
			--exclude=./usr/share/{doc,info,locale,man}' "$directory"
	rm -r "$debs"
}

# unpack_with_dependencies DIRECTORY PACKAGE...
unpack_with_dependencies()
{
	local all

	all=$(private_apt "$suite" apt-get install --simulate --no-install-recommends "${@:2}" |
		awk '$1 == "Inst" { print $2 }')
	# shellcheck disable=SC2086 # a list of packages
	unpack "$1" $all
}

# unpack_linux DIRECTORY TAR_ARGUMENT...: the source of the kernel that was looked up.
unpack_linux()
{
	local package

	package=linux-source-$(cut -d . -f 1,2 <<<"${version%%[-~]*}")
	unpack deb "$package=$version"
	mkdir -p "$1"
	xz -dc -T0 "deb/usr/src/$package.tar.xz" | tar -x --strip-components=1 -C "$@"
	rm -r deb
}
