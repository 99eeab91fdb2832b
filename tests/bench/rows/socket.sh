#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What the socket adds to raw verbs, and how it bears many connections.
source "$(dirname "$0")/../lib.sh"

ROUND_TRIP='128-byte round trip'
RATE='round trips of 128 bytes on busy connections'
SHARE_OF_RATE='round trips on one of 100 connections'
TRIPS=3000

# round_trips socket|verbs
round_trips()
{
	local before

	before=$(total messages-sent)
	sample "$ROUND_TRIP" "$1" \
		"$(profiled "$ROUND_TRIP $1" round_trip "$1" "$SMBRDMA_ADDR4" $TRIPS)"
	if [[ $1 == socket ]]; then
		expect_growth messages-sent "$before" $((2 * TRIPS))
	else
		expect_eq "$(total messages-sent)" "$before" 'messages sent by the module'
	fi
}

# busy COUNT
busy()
{
	local before rate slowest mean

	before=$(total messages-sent)
	read -r rate slowest mean < <(profiled "$RATE $1" busy_connections "$SMBRDMA_ADDR4" "$1" 500)
	expect_growth messages-sent "$before" $((2 * $1 * mean))
	sample "$RATE" "$1-connections" "$rate"
	if (($1 == 100)); then
		sample "$SHARE_OF_RATE" slowest "$slowest"
		sample "$SHARE_OF_RATE" mean "$mean"
	fi
}

alternate 'round_trips socket' 'round_trips verbs' 'busy 100' 'busy 10'
ratio "$ROUND_TRIP" us socket verbs '<=1.25'
ratio "$RATE" ops/s 100-connections 10-connections '>=0.9'
ratio "$SHARE_OF_RATE" trips slowest mean '>=0.5'
