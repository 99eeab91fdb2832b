// SPDX-License-Identifier: GPL-2.0
/* The process smbdirect-http, which serves /metrics, and the daemon's supervision of it. */
#include <errno.h>
#include <json.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "daemon/bindings.h"
#include "daemon/control.h"
#include "daemon/http.h"
#include "daemon/listen.h"
#include "daemon/log.h"
#include "daemon/schedule.h"
#include "lib/socket.h"
#include "metrics/gateway.h"
#include "metrics/module.h"

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"
#define MAX_SCRAPERS 64U
#define SCRAPER_TIMEOUT_SEC 10U

struct http_server {
	struct smbrdma_address address;
	struct child child;
	int listener_fd; /* while the child runs, a copy of its socket */
	sd_event_source *source;
	struct error error;
};

static enum MHD_Result respond(struct MHD_Connection *connection, unsigned int status,
			       const char *text)
{
	struct MHD_Response *response = MHD_create_response_from_buffer(strlen(text), (void *)text,
									MHD_RESPMEM_MUST_COPY);
	enum MHD_Result result;

	if (!response)
		return MHD_NO;
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, METRICS_CONTENT_TYPE);
	MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
	result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result on_request(void *netlink, struct MHD_Connection *connection, const char *url,
				  const char *method, const char *version, const char *upload,
				  size_t *upload_size, void **state)
{
	enum MHD_Result result = MHD_NO;
	struct json_object *status;
	char *text = NULL;
	size_t size;
	FILE *out;

	(void)version;
	(void)upload;
	(void)upload_size;
	(void)state;
	if (strcmp(method, MHD_HTTP_METHOD_GET) && strcmp(method, MHD_HTTP_METHOD_HEAD))
		return respond(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "Use GET.\n");
	if (strcmp(url, "/metrics"))
		return respond(connection, MHD_HTTP_NOT_FOUND, "See /metrics.\n");

	out = open_memstream(&text, &size);
	if (!out)
		return MHD_NO;
	control_status(&status);
	metrics_write_module(out, netlink);
	metrics_write_gateway(out, status);
	json_object_put(status);
	if (!fclose(out))
		result = respond(connection, MHD_HTTP_OK, text);
	free(text);
	return result;
}

static int run(int daemon_fd, int listener_fd, void *context)
{
	struct netlink *netlink = netlink_open();

	(void)context;
	if (!netlink ||
	    !MHD_start_daemon(MHD_USE_AUTO_INTERNAL_THREAD, 0, NULL, NULL, on_request, netlink,
			      MHD_OPTION_LISTEN_SOCKET, listener_fd, MHD_OPTION_CONNECTION_LIMIT,
			      MAX_SCRAPERS, MHD_OPTION_CONNECTION_TIMEOUT, SCRAPER_TIMEOUT_SEC,
			      MHD_OPTION_END))
		return EXIT_FAILURE;
	child_wait_for_daemon(daemon_fd);
	return EXIT_SUCCESS;
}

static int on_death(sd_event_source *source, int fd, uint32_t events, void *context)
{
	struct daemon *daemon = context;

	(void)source;
	(void)fd;
	(void)events;
	log_line(LOG_ERR, "the metrics server ended; starting another");
	repair_count(daemon->repairs, REPAIR_HTTP, 1);
	http_stop(daemon);
	schedule_retry(daemon);
	return 0;
}

static int start(struct daemon *daemon, struct http_server *http, struct error *error)
{
	const struct child_spec spec = {
		.name = "smbdirect-http",
		.extra_fd = socket_listen_tcp(&http->address, error),
		.run = run,
	};
	int err;

	if (spec.extra_fd < 0)
		return spec.extra_fd;
	err = child_start(&http->child, &spec, error);
	if (err) {
		close(spec.extra_fd);
		return err;
	}
	http->listener_fd = spec.extra_fd;
	sd_event_add_io(daemon->loop, &http->source, http->child.fd, EPOLLIN, on_death, daemon);
	return 0;
}

bool http_reconcile(struct daemon *daemon)
{
	const struct smbrdma_address *address = &daemon->config->metrics;
	struct http_server *http;
	struct error error;

	if (daemon->http && !address_equal(&daemon->http->address, address))
		http_stop(daemon);
	if (!address->family)
		return true;
	if (!daemon->http)
		daemon->http = calloc(1, sizeof(*http));
	http = daemon->http;
	if (!http || http->child.pid)
		return http;

	http->address = *address;
	if (!start(daemon, http, &error)) {
		log_line(LOG_INFO, "serving http://%s/metrics", address_text(address));
		return true;
	}
	error_set(&error, EIO, "metrics cannot be served: %s", error.text);
	if (strcmp(error.text, http->error.text))
		log_line(LOG_ERR, "%s", error.text);
	http->error = error;
	return false;
}

int http_foresee(const struct daemon *daemon, const struct config *config, struct error *error)
{
	const struct binding wanted = { .address = config->metrics };
	const struct http_server *http = daemon->http;
	bool runs = http && http->child.pid;
	int err;

	if (!wanted.address.family || (runs && address_equal(&http->address, &wanted.address)))
		return 0;
	for (size_t i = 0; i < config->connector_count; i++)
		if (bindings_overlap(RELAY_CONNECTOR, &wanted,
				     &(struct binding){ .address = config->connectors[i].accept }))
			return error_set(error, EADDRINUSE,
					 "cannot listen on %s: [connector %s] has it",
					 address_text(&wanted.address), config->connectors[i].name);
	err = socket_try_bind(&wanted, IPPROTO_TCP, error);
	/* A socket of ours that is in the way would have been closed. */
	if (err == -EADDRINUSE && ((runs && http->address.port == wanted.address.port) ||
				   listen_overlaps(daemon, RELAY_CONNECTOR, &wanted)))
		return 0;
	return err;
}

const char *http_error(const struct daemon *daemon)
{
	const struct http_server *http = daemon->http;

	return http && !http->child.pid ? http->error.text : NULL;
}

bool http_stop_if_deaf(struct daemon *daemon)
{
	const struct http_server *http = daemon->http;

	if (!http || !http->child.pid || socket_is_listening(http->listener_fd))
		return false;
	http_stop(daemon);
	return true;
}

void http_stop(struct daemon *daemon)
{
	struct http_server *http = daemon->http;

	if (!http)
		return;
	sd_event_source_disable_unref(http->source);
	if (http->child.pid)
		close(http->listener_fd);
	child_stop(&http->child);
	free(http);
	daemon->http = NULL;
}
