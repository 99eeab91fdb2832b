# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Completion for smbdirectctl. Commands, options and settings are asked of the
# program itself.

# _smbdirectctl_column PROGRAM ARGUMENT...: the first column of a table.
_smbdirectctl_column()
{
	"$@" 2>/dev/null | awk 'NR > 1 { print $1 }'
}

# _smbdirectctl_words PROGRAM CURRENT PREVIOUS WORD...
# Prints the candidates, or fails if a file's name is wanted.
_smbdirectctl_words()
{
	local program=$1 current=$2 previous=$3 name=${4:-} verb=${5:-} verbs

	if [[ -z $name ]]; then
		"$program" --help | sed -nE '/^Commands:/,/^$/s/^  ([a-z]+).*/\1/p' | uniq
		printf '%s\n' --json --help --version
		return 0
	fi
	verbs=$("$program" --help | awk -v name="$name" '$1 == name && $2 ~ /^[a-z]+$/ { print $2 }')
	[[ $verbs ]] || verb=
	case "$name $verb,$previous,$current" in
	*,--config,* | *,--samba-config,* | daemon*,-c,* | doctor*,-[cs],* | setup*,-[cs],*) return 1 ;;
	*,-*)
		if [[ $current == -* ]]; then
			"$program" "$name" ${verb:+"$verb"} --help 2>/dev/null |
				sed -nE '/^Options:/,/^$/s/^ +(-., )?(--[a-z-]+).*/\2/p'
			return 0
		fi
		;;&
	conn*,--device,* | conn*,-d,*) _smbdirectctl_column "$program" device list ;;
	conn*,--state,* | conn*,-s,*) printf '%s\n' connecting negotiating established closing closed ;;
	conn*,--peer,* | conn*,-p,*) ;;
	perf*,--mode,* | perf*,-m,*) printf '%s\n' echo send read write idle ;;
	'conn show',* | 'conn kill',*) _smbdirectctl_column "$program" conn list ;;
	'config set',*) (($# % 2 == 0)) || _smbdirectctl_column "$program" config show --ranges ;;
	'config show',* | 'config reset',*) _smbdirectctl_column "$program" config show --ranges ;;
	monitor*) printf '%s\n' settings devices listeners connections ;;
	*) [[ $verb ]] || echo "$verbs" ;;
	esac
}

_smbdirectctl()
{
	local current=${COMP_WORDS[COMP_CWORD]} words=() word candidates

	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		[[ $word == -* ]] || words+=("$word")
	done
	COMPREPLY=()
	if ! candidates=$(_smbdirectctl_words "$1" "$current" "${COMP_WORDS[COMP_CWORD - 1]}" \
		"${words[@]}"); then
		compopt -o default 2>/dev/null
		return 0
	fi
	# Not compgen -W, which would expand what a device's name holds.
	while read -r word; do
		[[ -z $word || $word != "$current"* ]] || COMPREPLY+=("$(printf %q "$word")")
	done <<<"$candidates"
}

complete -F _smbdirectctl smbdirectctl
