// SPDX-License-Identifier: GPL-2.0
/* Instantiates the tracepoints, below all the layers that fire them. */
#define CREATE_TRACE_POINTS
#include "trace.h"
