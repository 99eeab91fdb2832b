// SPDX-License-Identifier: GPL-2.0
/*
 * libFuzzer target: any bytes as the configuration file. What is accepted must be safe to run,
 * and what is not must get one printable line.
 */
// sources: ctl/config/*.c ctl/lib/*.c
#include <assert.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "config/config.h"
#include "lib/escape.h"

static const char seed[] = "\xef\xbb\xbf[defaults]\r\nmax_send_size = '1.5 KiB' ; comment\n"
			   "accept-timeout: 2min\n"
			   "[listener a]\naddress = 192.0.2.1, fe80::1%1\ninterface = \"e#\"\n"
			   "device = any\nport = 0x1bd\nallow = 192.0.2.0/24 ::/0\n"
			   "forward = [::1]:445\npreserve-address = no\n"
			   "[listener b]\nallow = any\nhand-off = auto\ntos = 104\n"
			   "[connector d]\naccept = ::1\nserver = nas.example:445\nfallback = tcp\n"
			   "[connector c]\naccept = 127.0.0.1\nserver = ::ffff:192.0.2.1\n"
			   "[metrics]\nlisten = 127.0.0.1:9445\n";

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/seed", (*argv)[*argc - 1]);
	file = fopen(path, "w");
	if (file) {
		fputs(seed, file);
		fclose(file);
	}
	return 0;
}

static void check_listener(const struct listener_config *listener, const void *data, size_t size)
{
	bool says_any = false;

	for (size_t i = 0; i + 3 <= size; i++)
		says_any |= !strncasecmp((const char *)data + i, "any", 3);
	/* No slip of the keyboard may open a listener to everyone. */
	assert(listener->allow_count || says_any);
	assert(listener->allow_count <= SMBRDMA_MAX_NETWORKS);
	assert(*listener->name && strnlen(listener->name, CONFIG_NAME_SIZE) < CONFIG_NAME_SIZE);
	assert(strnlen(listener->interface, IFNAMSIZ) < IFNAMSIZ);
	assert(!listener->forward.family || listener->forward.port);
	for (size_t i = 0; i < listener->allow_count; i++)
		assert(listener->allow[i].prefix_length <=
		       (listener->allow[i].family == AF_INET ? 32 : 128));
}

static void check_connector(const struct connector_config *connector)
{
	assert(connector->accept.port);
	/* Its server is either an address or a name. */
	assert(!connector->server.family != !*connector->host);
	assert(strnlen(connector->host, CONFIG_HOST_SIZE) < CONFIG_HOST_SIZE);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct error error, again;
	struct config *config = config_parse("f", data, size, &error);

	if (!config) {
		assert(!strncmp(error.text, "f:", 2));
		assert(!strcmp(escape(error.text, again.text, sizeof(again.text)), error.text));
		return 0;
	}
	for (int id = 1; id < SMBRDMA_NR_SETTINGS; id++)
		assert(!config->defaults.present[id] ||
		       !setting_check(id, config->defaults.value[id], &error));
	for (size_t i = 0; i < config->listener_count; i++)
		check_listener(&config->listeners[i], data, size);
	for (size_t i = 0; i < config->connector_count; i++)
		check_connector(&config->connectors[i]);
	config_free(config);
	return 0;
}
