# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Completion for the tracing tools. Options and their values are asked of the tool itself.

# _smbrdma_options PROGRAM: a line for each, as "--sort KEY -s", with "-" for what it lacks.
_smbrdma_options()
{
	"$1" --help 2>/dev/null | sed -nE 's/^  (-(.), |    )(--[a-z-]+)(=([A-Z]+))?.*/\3 :\5 -\2/p' |
		sed 's/ : / - /; s/ :/ /'
}

# _smbrdma_choices PROGRAM OPTION
# A tool lists them when it is given a wrong one. With --help, it never starts to trace.
_smbrdma_choices()
{
	"$1" "$2" '?' --help 2>&1 | sed -n 's/.* is not one of: //p' | tr -s ', ' '\n'
}

_smbrdma_tool()
{
	local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
	local long value short wanted='' options=() candidates='' start='' word

	# Bash splits --sort=bytes into three words.
	if [[ $current == = ]]; then
		current=
	elif [[ $previous == = ]]; then
		previous=${COMP_WORDS[COMP_CWORD - 2]}
	fi
	while read -r long value short; do
		options+=("$long")
		[[ $value == - || ($previous != "$long" && $previous != "$short") ]] || wanted=$value
	done < <(_smbrdma_options "$1")

	case $wanted in
	'') [[ $current != -* ]] || candidates=$(printf '%s\n' "${options[@]}") ;;
	FILE) compopt -o default 2>/dev/null ;;
	ID) candidates=$(smbdirectctl conn list 2>/dev/null | awk 'NR > 1 { print $1 }') ;;
	KEY) candidates=$(_smbrdma_choices "$1" "$previous") ;;
	LIST)
		candidates=$(_smbrdma_choices "$1" "$previous")
		start=${current%"${current##*,}"}
		;;
	esac
	COMPREPLY=()
	while read -r word; do
		[[ -z $word || $start$word != "$current"* || ,$start == *,"$word",* ]] ||
			COMPREPLY+=("$start$word")
	done <<<"$candidates"
}

complete -F _smbrdma_tool smbrdma-{latency,life,ops,stalls,timeline,top}
