/* SPDX-License-Identifier: GPL-2.0 */
/* The module's records as JSON. The keys are a released interface: only add to them. */
#ifndef CTL_COMMANDS_DESCRIBE_H
#define CTL_COMMANDS_DESCRIBE_H

#include "lib/netlink.h"
#include "print/print.h"

/* Each adds its keys to @object, and returns it. */
struct json_object *describe_settings(struct json_object *object, const struct settings *settings);
struct json_object *describe_device(struct json_object *object, const struct device_record *device);
struct json_object *describe_listener(struct json_object *object,
				      const struct listener_record *listener);
struct json_object *describe_endpoint(struct json_object *object,
				      const struct endpoint_record *endpoint);
struct json_object *describe_info(struct json_object *object, const struct smbrdma_info *info);
struct json_object *describe_conn(struct json_object *object, const struct conn_record *conn);
struct json_object *describe_stats(struct json_object *object, const struct stats_record *stats);

void put_setting(struct json_object *object, const char *key, int id, uint64_t value);
void put_counters(struct json_object *object, const uint64_t counters[SMBRDMA_NR_COUNTERS]);

/* These return an array, or NULL if @nl failed. */
struct json_object *describe_all_devices(struct netlink *nl);
struct json_object *describe_all_listeners(struct netlink *nl);

extern const struct view device_table[], listener_table[];

#endif
