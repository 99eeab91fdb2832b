/* SPDX-License-Identifier: GPL-2.0 */
/* Samba's "interfaces" list, as testparm prints it: entries without quotes, between spaces. */
#ifndef CTL_COMMANDS_DOCTOR_INTERFACES_H
#define CTL_COMMANDS_DOCTOR_INTERFACES_H

#include "lib/address.h"

/* An address that Samba should advertise to clients as RDMA-capable. */
struct advert {
	struct smbrdma_address address;
	const char *interface;
	uint64_t bits_per_second; /* 0 if unknown */
};

enum advert_state {
	ADVERT_EFFECTIVE,
	ADVERT_MISSING,
	ADVERT_SHADOWED, /* an earlier entry covers the address, and Samba keeps the first */
};

enum advert_state interfaces_check(const char *list, const struct advert *advert);

/* Returns a line for smb.conf that advertises @adverts and keeps the rest of @list. Free it. */
char *interfaces_line(const char *list, const struct advert *adverts, int count);

#endif
