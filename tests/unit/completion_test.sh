#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The shell's completion of smbdirectctl and of the tracing tools.
#
# needs: bpf-tools
source build/selftests/lib.sh
source ctl/completion/smbdirectctl.bash
source bpf/completion.bash

# completions PROGRAM WORD...: from the function that is registered for the program.
completions()
{
	local function

	function=$(complete -p "$1" | awk '{ print $3 }')
	COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
	"$function" "$1" || :
	echo "${COMPREPLY[*]}"
}

# completes EXPECTED PROGRAM WORD...
completes()
{
	expect_eq "$(completions "${@:2}")" "$1" "the completion of '${*:2}'"
}

commands_and_their_options()
{
	completes 'conn config' smbdirectctl con
	completes 'list show kill' smbdirectctl --json conn ''
	completes '--peer --device --state --json --help' smbdirectctl conn list --
	completes 'connecting closing closed' smbdirectctl conn list --state c
	completes '--connections --count' smbdirectctl perf host --co
	completes '--timeout --time' smbdirectctl selftest host --t
	completes 'read' smbdirectctl perf --mode r
	completes 'devices' smbdirectctl monitor settings d
	completes '--json' smbdirectctl daemon --check --j
	completes '' smbdirectctl daemon -c ''
	completes '' smbdirectctl status ''
}

# Stands in for the module's list of connections.
with_connections()
{
	# shellcheck disable=SC2317 # the completion calls it
	smbdirectctl()
	{
		if [[ $* == 'conn list' ]]; then
			printf '%s\n' 'ID STATE' '7 established' '12 closing'
		else
			command smbdirectctl "$@"
		fi
	}
}

ids_are_offered_only_where_one_is_wanted()
{
	with_connections
	completes '7 12' smbdirectctl conn kill ''
	completes '' smbdirectctl conn kill --peer ''
	completes 'established' smbdirectctl conn kill --state e
	completes '12' smbrdma-top --connection 1
	completes '7 12' smbrdma-life -c ''
	completes '' smbrdma-life --peer ''
}

every_tool_has_its_options()
{
	local source tool

	for source in bpf/*.bpf.c; do
		tool=smbrdma-$(basename "$source" .bpf.c)
		expect_eq "$(completions "$tool" -- | tr ' ' '\n' | sort)" \
			"$("$tool" --usage | grep -oE -- '--[a-z-]+' | sort)" "the options of $tool"
		completes --peer "$tool" --pe
	done
}

tools_offer_their_values()
{
	completes 'bytes operations stalled connection oldest' smbrdma-top --sort ''
	completes 'bytes operations stalled connection oldest' smbrdma-top --sort =
	completes stalled smbrdma-top --sort = s
	completes 'read register' smbrdma-latency -o re
	completes read,register smbrdma-latency --operation read,re
	completes 'cause connection' smbrdma-stalls --by c
	completes '' smbrdma-stalls --threshold ''
	completes '' smbrdma-timeline -o ''
	completes --sort smbrdma-top --no-clear --so
}

run_cases commands_and_their_options ids_are_offered_only_where_one_is_wanted \
	every_tool_has_its_options tools_offer_their_values
