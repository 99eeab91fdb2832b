// SPDX-License-Identifier: GPL-2.0
/* Questions about a listener or a connector: whom it admits, and to which server it leads. */
#include <stdio.h>
#include <string.h>

#include "config.h"

const struct listener_config *config_find_listener(const struct config *config, const char *name)
{
	for (size_t i = 0; i < config->listener_count; i++)
		if (!strcmp(config->listeners[i].name, name))
			return &config->listeners[i];
	return NULL;
}

const struct connector_config *config_find_connector(const struct config *config, const char *name)
{
	for (size_t i = 0; i < config->connector_count; i++)
		if (!strcmp(config->connectors[i].name, name))
			return &config->connectors[i];
	return NULL;
}

bool listener_admits(const struct listener_config *listener, const struct smbrdma_address *client)
{
	for (size_t i = 0; i < listener->allow_count; i++)
		if (network_contains(&listener->allow[i], client))
			return true;
	return !listener->allow_count;
}

/*
 * By default the server is at the address that the client connected to. To keep the client's
 * address, a loopback "forward" must take the client's IP version.
 */
struct smbrdma_address listener_target(const struct listener_config *listener,
				       const struct smbrdma_address *local)
{
	static const struct smbrdma_address loopback4 = { AF_INET, .addr = { 127, 0, 0, 1 } };
	static const struct smbrdma_address loopback6 = { AF_INET6, .addr[15] = 1 };
	struct smbrdma_address target = listener->forward;

	if (!target.family) {
		target = *local;
		target.port = SMB_TCP_PORT;
	} else if (listener->preserve_address && target.family != local->family &&
		   address_is_loopback(&target)) {
		target = local->family == AF_INET ? loopback4 : loopback6;
		target.port = listener->forward.port;
	}
	return target;
}

char *connector_format_server(const struct connector_config *connector, char *text)
{
	if (!*connector->host)
		return address_format(&connector->server, text);
	if (connector->server.port)
		snprintf(text, CONFIG_SERVER_TEXT_SIZE, "%s:%u", connector->host,
			 connector->server.port);
	else
		snprintf(text, CONFIG_SERVER_TEXT_SIZE, "%s", connector->host);
	return text;
}

int connector_resolve_all(const struct connector_config *connector,
			  struct smbrdma_address servers[MAX_RESOLVED_ADDRESSES],
			  struct error *error)
{
	if (*connector->host)
		return address_resolve(connector_server_text(connector), servers,
				       MAX_RESOLVED_ADDRESSES, error);
	*servers = connector->server;
	return 1;
}

int connector_resolve(const struct connector_config *connector, struct smbrdma_address *server,
		      struct error *error)
{
	struct smbrdma_address servers[MAX_RESOLVED_ADDRESSES];
	int count = connector_resolve_all(connector, servers, error);

	if (count < 0)
		return count;
	*server = *servers;
	return 0;
}
