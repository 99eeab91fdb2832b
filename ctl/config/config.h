/* SPDX-License-Identifier: GPL-2.0 */
/* The daemon's configuration: its file and the drop-ins in FILE.d/, parsed and validated. */
#ifndef CTL_CONFIG_CONFIG_H
#define CTL_CONFIG_CONFIG_H

#include <net/if.h>

#include "lib/address.h"
#include "lib/error.h"
#include "lib/settings.h"

#define CONFIG_DEFAULT_PATH "/etc/smbdirect/smbdirect.conf"
#define CONFIG_NAME_SIZE 33
#define CONFIG_HOST_SIZE 255
#define CONFIG_SERVER_TEXT_SIZE (CONFIG_HOST_SIZE + sizeof(":65535"))

enum hand_off {
	HAND_OFF_AUTO,
	HAND_OFF_YES,
	HAND_OFF_NO,
};

extern const char *const hand_off_names[];

struct config_lines {
	char **lines;
	size_t count;
};

/* [listener NAME]: SMB Direct in, to a server written for TCP */
struct listener_config {
	char name[CONFIG_NAME_SIZE]; /* letters, digits, '-', '_' and '.' */
	/* Where the title stands under which "allow" is given */
	const char *file;
	unsigned int line;
	struct smbrdma_address *addresses; /* without ports; empty for any address */
	size_t address_count;
	char interface[IFNAMSIZ]; /* empty for any */
	char device[SMBRDMA_DEVICE_NAME_SIZE]; /* empty for any */
	uint16_t port; /* 0 for the device's standard port */
	struct smbrdma_network *allow; /* empty if the file says "any" */
	size_t allow_count;
	/* Family 0 means the address that the client connected to; otherwise it has a port */
	struct smbrdma_address forward;
	bool preserve_address;
	enum hand_off hand_off;
	struct settings settings; /* only those that the section gives */
};

/* [connector NAME]: TCP in, SMB Direct out */
struct connector_config {
	char name[CONFIG_NAME_SIZE];
	struct smbrdma_address accept; /* always has a port */
	/* Port 0 for the device's standard port. With a @host, only the port is set. */
	struct smbrdma_address server;
	char host[CONFIG_HOST_SIZE]; /* the server's name; empty if the file gives an address */
	bool fallback; /* "fallback = tcp" */
};

struct config {
	struct settings defaults; /* only the keys in [defaults] */
	struct listener_config *listeners;
	size_t listener_count;
	struct connector_config *connectors;
	size_t connector_count;
	struct smbrdma_address metrics; /* "listen" in [metrics]; family 0 when off */
	struct config_lines files; /* their paths, in the order in which they were read */
	/* Each is "FILE:LINE: cause", and safe to print. With errors, use no other member. */
	struct config_lines errors, warnings;
};

/*
 * Reads @path and its drop-ins, and never returns NULL: see the result's @errors. Unless @text is
 * NULL, it stands in for the contents of @path.
 */
struct config *config_read(const char *path, const char *text);
/* Returns @config if it has no errors. Otherwise frees it, and leaves the first in @error. */
struct config *config_if_valid(struct config *config, struct error *error);
/* Both return NULL on failure, as config_if_valid() does. config_parse() reads no drop-ins. */
struct config *config_load(const char *path, struct error *error);
struct config *config_parse(const char *path, const void *text, size_t size, struct error *error);
void config_free(struct config *config);
/* A number that differs after @path or a drop-in has been written, replaced, added or removed */
uint64_t config_stamp(const char *path);

/* Both return NULL if there is none. */
const struct listener_config *config_find_listener(const struct config *config, const char *name);
const struct connector_config *config_find_connector(const struct config *config, const char *name);

bool listener_admits(const struct listener_config *listener, const struct smbrdma_address *client);

/* The TCP address of the server for a client that connected to @local */
struct smbrdma_address listener_target(const struct listener_config *listener,
				       const struct smbrdma_address *local);

/* "server" as the file has it, in text that lasts until the end of the enclosing block */
#define connector_server_text(connector) \
	connector_format_server(connector, (char[CONFIG_SERVER_TEXT_SIZE]){})
char *connector_format_server(const struct connector_config *connector, char *text);

/*
 * Both block while they look up a host name, and fail with a negative errno. connector_resolve()
 * gives the server's first address and returns 0; the other returns how many it has stored.
 */
int connector_resolve(const struct connector_config *connector, struct smbrdma_address *server,
		      struct error *error);
int connector_resolve_all(const struct connector_config *connector,
			  struct smbrdma_address servers[MAX_RESOLVED_ADDRESSES],
			  struct error *error);

#endif
