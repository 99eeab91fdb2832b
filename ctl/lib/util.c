// SPDX-License-Identifier: GPL-2.0
/* Ends the program when an allocation that it cannot do without has failed. */
#include <err.h>
#include <stdlib.h>

#include "util.h"

void *checked(void *allocated)
{
	if (!allocated)
		errx(EXIT_FAILURE, "out of memory");
	return allocated;
}
