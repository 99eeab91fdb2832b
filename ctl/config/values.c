// SPDX-License-Identifier: GPL-2.0
/* Parses the values of keys: addresses, networks, names, ports and booleans. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/spelling.h"
#include "lib/util.h"
#include "syntax.h"
#include "values.h"

#define MAX_ADDRESSES 1024

static int list_error(const char *item, struct error *error)
{
	if (!item)
		return error_set(error, EINVAL, "the list is empty");
	return error_set(error, EINVAL, "'any' cannot be part of a list");
}

static int add_address(struct listener_config *listener, const char *text, struct error *error)
{
	struct smbrdma_address address, *grown;

	if (strchr(text, '/'))
		return error_set(error, EINVAL, "give '%.64s' without its prefix length", text);
	if (address_parse(text, &address, error))
		return -EINVAL;
	if (address.port)
		return error_set(error, EINVAL, "give the port of '%.64s' as 'port = %u'", text,
				 address.port);
	for (size_t i = 0; i < listener->address_count; i++)
		if (address_equal(&listener->addresses[i], &address))
			return error_set(error, EINVAL, "%s is listed twice",
					 address_text(&address));
	if (listener->address_count == MAX_ADDRESSES)
		return error_set(error, EINVAL, "there are more than %d addresses", MAX_ADDRESSES);
	grown = reallocarray(listener->addresses, listener->address_count + 1, sizeof(*grown));
	if (!grown)
		return error_set(error, ENOMEM, "out of memory");
	listener->addresses = grown;
	grown[listener->address_count++] = address;
	return 0;
}

static int add_network(struct listener_config *listener, const char *text, struct error *error)
{
	struct smbrdma_network network, *grown;

	if (network_parse(text, &network, error))
		return -EINVAL;
	if (listener->allow_count == SMBRDMA_MAX_NETWORKS)
		return error_set(error, EINVAL, "there are more than %d networks",
				 SMBRDMA_MAX_NETWORKS);
	grown = reallocarray(listener->allow, listener->allow_count + 1, sizeof(*grown));
	if (!grown)
		return error_set(error, ENOMEM, "out of memory");
	listener->allow = grown;
	grown[listener->allow_count++] = network;
	return 0;
}

/* An empty list is stored for "any", so refuse a list that is empty for any other reason. */
static int parse_list(char *text, struct listener_config *listener,
		      int (*add)(struct listener_config *, const char *, struct error *),
		      struct error *error)
{
	const char *item;
	int err;

	if (same_word(text, "any"))
		return 0;
	item = syntax_next_item(&text);
	do {
		if (!item || same_word(item, "any"))
			return list_error(item, error);
		err = add(listener, item, error);
	} while (!err && (item = syntax_next_item(&text)));
	return err;
}

int value_address_list(char *text, void *target, struct error *error)
{
	struct listener_config *listener = target;

	listener->address_count = 0;
	return parse_list(text, listener, add_address, error);
}

int value_network_list(char *text, void *target, struct error *error)
{
	struct listener_config *listener = target;

	listener->allow_count = 0;
	return parse_list(text, listener, add_network, error);
}

static int parse_name(const char *text, char *name, size_t size, struct error *error)
{
	memset(name, 0, size);
	if (same_word(text, "any"))
		return 0;
	if (strpbrk(text, " \t,/"))
		return error_set(error, EINVAL,
				 "'%.64s' is not one name; use a [listener] for each", text);
	if (strlen(text) >= size)
		return error_set(error, EINVAL, "'%.64s' is longer than %zu bytes", text, size - 1);
	memcpy(name, text, strlen(text) + 1);
	return 0;
}

int value_interface(char *text, void *target, struct error *error)
{
	return parse_name(text, target, IFNAMSIZ, error);
}

int value_device(char *text, void *target, struct error *error)
{
	return parse_name(text, target, SMBRDMA_DEVICE_NAME_SIZE, error);
}

int value_port(char *text, void *target, struct error *error)
{
	return port_parse(text, target, error);
}

int value_boolean(char *text, void *target, struct error *error)
{
	static const char *const words[] = { "no", "yes", "false", "true", "off", "on", "0", "1" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (same_word(text, words[i])) {
			*(bool *)target = i % 2;
			return 0;
		}
	}
	return error_set(error, EINVAL, "'%.64s' is neither 'yes' nor 'no'", text);
}

const char *const hand_off_names[] = {
	[HAND_OFF_AUTO] = "auto",
	[HAND_OFF_YES] = "yes",
	[HAND_OFF_NO] = "no",
};

int value_hand_off(char *text, void *target, struct error *error)
{
	enum hand_off *hand_off = target;
	bool always = false;

	if (same_word(text, hand_off_names[HAND_OFF_AUTO]))
		*hand_off = HAND_OFF_AUTO;
	else if (!value_boolean(text, &always, error))
		*hand_off = always ? HAND_OFF_YES : HAND_OFF_NO;
	else
		return error_set(error, EINVAL, "'%.64s' is not 'auto', 'yes' or 'no'", text);
	return 0;
}

int value_fallback(char *text, void *target, struct error *error)
{
	bool *fallback = target;

	*fallback = same_word(text, "tcp");
	if (*fallback || same_word(text, "none") ||
	    (!value_boolean(text, fallback, error) && !*fallback))
		return 0;
	return error_set(error, EINVAL, "'%.64s' is neither 'tcp' nor 'no'", text);
}

static int wildcard_error(const char *text, struct error *error)
{
	return error_set(error, EINVAL, "'%.64s' is a wildcard, not a server's address", text);
}

int value_rdma_server(char *text, void *target, struct error *error)
{
	struct connector_config *connector = target;

	if (address_parse_or_name(text, &connector->server, connector->host,
				  sizeof(connector->host), error))
		return -EINVAL;
	if (*connector->host ? same_word(connector->host, "any") :
			       address_is_any(&connector->server))
		return wildcard_error(text, error);
	return 0;
}

static int default_to_smb_port(struct smbrdma_address *address)
{
	address->port = address->port ?: SMB_TCP_PORT;
	return 0;
}

int value_smb_server(char *text, void *target, struct error *error)
{
	if (address_parse(text, target, error))
		return -EINVAL;
	return address_is_any(target) ? wildcard_error(text, error) : default_to_smb_port(target);
}

int value_smb_listen(char *text, void *target, struct error *error)
{
	return address_parse(text, target, error) ?: default_to_smb_port(target);
}

int value_http_listen(char *text, void *target, struct error *error)
{
	const struct smbrdma_address *address = target;

	if (address_parse(text, target, error) || !address->port)
		return error_set(error, EINVAL,
				 "'%.64s' is not an address and port such as 127.0.0.1:9445", text);
	return 0;
}
