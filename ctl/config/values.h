/* SPDX-License-Identifier: GPL-2.0 */
/* The kinds of value in the file. Each parser returns 0 or a negative errno. */
#ifndef CTL_CONFIG_VALUES_H
#define CTL_CONFIG_VALUES_H

#include "config.h"

/*
 * @target is the member that the key sets, whose earlier value is replaced. The address and network
 * lists take the whole struct listener_config instead, and the RDMA server a struct connector_config.
 */
typedef int value_parser(char *text, void *target, struct error *error);

value_parser value_address_list;
value_parser value_network_list;
value_parser value_interface;
value_parser value_device;
value_parser value_port;
value_parser value_boolean;
value_parser value_hand_off;
value_parser value_fallback;
value_parser value_rdma_server;
value_parser value_smb_server;
value_parser value_smb_listen;
value_parser value_http_listen;

#endif
