#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Runs each fuzzer for FUZZ_RUNS inputs, from FUZZ_SEED and a corpus that it
# generates. An input that fails is kept with the logs.
#
# needs: fuzzers
# timeout: 600

sources=(tests/fuzz/*.c)
logs=${SMBRDMA_OUTPUT:?is set by make test}
number=0 status=0

echo "1..${#sources[@]}"
for source in "${sources[@]}"; do
	name=$(basename "$source" .c)
	mkdir -p "$logs/$name"
	if "build/fuzz/$name" -seed="${FUZZ_SEED:-1}" -runs="${FUZZ_RUNS:-200000}" -timeout=60 \
		-use_value_profile=1 -artifact_prefix="$logs/$name-" "$logs/$name" \
		>"$logs/$name.log" 2>&1; then
		grep DONE "$logs/$name.log" | sed 's/^#/# /'
		echo "ok $((++number)) $name"
	else
		tail -n 40 "$logs/$name.log" | sed 's/^/# /'
		echo "not ok $((++number)) $name"
		status=1
	fi
done
exit $status
