#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# needs: build/cache/kernel-6.12
#
# The project's own checkers pass a good tree, and name each kind of fault.
# shellcheck source=tests/selftests/lib.sh
source "${BUILD:-build}/selftests/lib.sh"

CHECKERS=$PWD/mk
KERNEL_DOC=$(realpath build/cache/kernel-6.12/headers)/scripts/kernel-doc

# Three layers, of which left and right are level. Each has one function.
make_tree()
{
	local layer

	make_scratch
	cd "$SCRATCH"
	for layer in low left right; do
		mkdir -p top/$layer
		echo "int $layer(void);" >top/$layer/api.h
		printf '#include "api.h"\n#include "low/api.h"\nint %s(void) { return low(); }\n' \
			$layer >top/$layer/code.c
	done
	echo '#include "api.h"' >top/low/internal.h
	echo '#include "internal.h"' >top/low/part.h
}

check_layers()
{
	local source

	for source in top/*/*.c; do
		cc -w -Itop -c -o "${source%.c}.o" "$source"
	done
	"$CHECKERS/lint-layers.sh" 'top/low top/left,top/right' . top/*/*.[ch]
}

# layers_refuse FILE LINE REGEX: the tree passes until LINE is added to FILE.
layers_refuse()
{
	make_tree
	check_layers
	mkdir -p "top/${1%/*}"
	echo "$2" >>"top/$1"
	expect_refusal "top/$1: error: $3" check_layers
}

an_include_may_not_point_up()
{
	layers_refuse low/code.c '#include "../left/api.h"' \
		'includes top/left/api.h, which is not below top/low'
}

a_symbol_may_not_point_up()
{
	layers_refuse low/code.c 'int left(void); int up(void) { return left(); }' \
		'uses left of top/left/code.c, which is not below top/low'
}

level_layers_may_not_use_each_other()
{
	layers_refuse right/code.c '#include "left/api.h"' \
		'includes top/left/api.h, which is not below top/right'
}

internal_headers_are_private()
{
	layers_refuse left/code.c '#include "low/part.h"' \
		'includes top/low/part.h, which is private to top/low'
}

every_source_is_in_a_layer()
{
	layers_refuse new/code.c 'int fresh;' 'is in no layer'
}

a_missing_object_is_not_skipped()
{
	make_tree
	expect_refusal 'code.o.*No such file' "$CHECKERS/lint-layers.sh" top . top/low/code.c
}

# contracts_refuse SED_SCRIPT REGEX: a documented export passes until it is so edited.
contracts_refuse()
{
	make_scratch
	cat >"$SCRATCH/code.c" <<-'EOF'
		/**
		 * twice() - double a number
		 * @number: the number
		 *
		 * Context: Any context.
		 * Return: Its double.
		 */
		int twice(int number)
		{
		}
		EXPORT_SYMBOL_GPL(twice);
	EOF
	"$CHECKERS/lint-contracts.sh" "$KERNEL_DOC" "$SCRATCH/code.c"
	sed -i "$1" "$SCRATCH/code.c"
	expect_refusal "$2" "$CHECKERS/lint-contracts.sh" "$KERNEL_DOC" "$SCRATCH/code.c"
}

an_export_needs_kernel_doc()
{
	contracts_refuse '1,7d' 'twice\(\) is exported, and needs kernel-doc'
	contracts_refuse '/Context/d' 'needs kernel-doc with a Context'
}

kernel_doc_must_be_complete()
{
	contracts_refuse '/@number/d' "'number' not described"
	contracts_refuse '/Return/d' 'No description found for return value'
}

a_held_lock_is_asserted()
{
	contracts_refuse '1i /* With the lock held */' 'code.c:1: error: use lockdep_assert_held'
	contracts_refuse '1i /* The caller holds conn->lock. */' 'use lockdep_assert_held'
}

run_cases an_include_may_not_point_up a_symbol_may_not_point_up \
	level_layers_may_not_use_each_other internal_headers_are_private \
	every_source_is_in_a_layer a_missing_object_is_not_skipped an_export_needs_kernel_doc \
	kernel_doc_must_be_complete a_held_lock_is_asserted
