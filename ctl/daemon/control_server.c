// SPDX-License-Identifier: GPL-2.0
/* Answers "status" and "reload" on the control socket, without ever blocking on a client. */
#include <errno.h>
#include <fcntl.h>
#include <json.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/control.h"
#include "daemon/control_server.h"
#include "daemon/reload.h"
#include "daemon/status.h"

/* Anyone may connect and then stall, so a new client displaces an older one instead of waiting. */
#define MAX_CLIENTS 64

struct control_client {
	struct daemon *daemon;
	sd_event_source *source; /* owns the socket; NULL if this slot is free */
	char request[16];
	size_t received;
	struct json_object *reply;
	const char *unsent;
};

struct control_server {
	sd_event_source *source;
	struct stat file; /* of the socket in the runtime directory */
	int spare_fd; /* closed around accept(), so that it succeeds at the limit of open files */
	struct control_client clients[MAX_CLIENTS];
	unsigned int turn;
};

static void hang_up(struct control_client *client)
{
	sd_event_source_disable_unref(client->source);
	json_object_put(client->reply);
	*client = (struct control_client){};
}

static bool is_trusted(int fd)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) &&
	       (!peer.uid || peer.uid == geteuid());
}

static struct json_object *with_errno(struct json_object *reply, int err)
{
	json_set_number(reply, "errno", err);
	return reply;
}

static struct json_object *answer(struct control_client *client, int fd)
{
	bool dry_run = !strcmp(client->request, CONTROL_REQUEST_DRY_RUN "\n");
	struct json_object *report;

	if (!strcmp(client->request, CONTROL_REQUEST_STATUS "\n"))
		return status_describe(client->daemon);
	if (!dry_run && strcmp(client->request, CONTROL_REQUEST_RELOAD "\n"))
		return with_errno(json_new_object(), EOPNOTSUPP);
	if (!is_trusted(fd))
		return with_errno(json_new_object(), EPERM);
	report = reload(client->daemon, dry_run);
	return json_get(report, "error") ? with_errno(report, EINVAL) : report;
}

/* read_request() and write_reply() return false when the client is to be disconnected. */
static bool read_request(struct control_client *client, int fd)
{
	ssize_t size = recv(fd, client->request + client->received,
			    sizeof(client->request) - 1 - client->received, 0);

	if (size <= 0)
		return size < 0 && errno == EAGAIN;
	client->received += size;
	if (!strchr(client->request, '\n'))
		return true;

	client->reply = answer(client, fd);
	client->unsent = json_object_to_json_string_ext(client->reply, JSON_C_TO_STRING_PLAIN);
	return client->unsent && sd_event_source_set_io_events(client->source, EPOLLOUT) >= 0;
}

static bool write_reply(struct control_client *client, int fd)
{
	ssize_t size = send(fd, client->unsent, strlen(client->unsent), MSG_NOSIGNAL);

	if (size < 0)
		return errno == EAGAIN;
	client->unsent += size;
	return *client->unsent;
}

static int on_client(sd_event_source *source, int fd, uint32_t events, void *context)
{
	struct control_client *client = context;

	(void)source;
	(void)events;
	if (!(client->unsent ? write_reply(client, fd) : read_request(client, fd)))
		hang_up(client);
	return 0;
}

static int on_accept(sd_event_source *source, int listener, uint32_t events, void *context)
{
	struct daemon *daemon = context;
	struct control_server *server = daemon->control;
	struct control_client *client = &server->clients[server->turn++ % MAX_CLIENTS];
	int fd;

	(void)source;
	(void)events;
	hang_up(client);
	close(server->spare_fd);
	fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	server->spare_fd = fcntl(listener, F_DUPFD_CLOEXEC, 0);
	if (fd < 0)
		return 0;
	if (sd_event_add_io(daemon->loop, &client->source, fd, EPOLLIN, on_client, client) < 0) {
		close(fd);
		return 0;
	}
	sd_event_source_set_io_fd_own(client->source, true);
	client->daemon = daemon;
	return 0;
}

static int listen_at(const struct sockaddr_un *address)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), err;

	if (fd < 0)
		return -errno;
	unlink(address->sun_path);
	if (!bind(fd, (const struct sockaddr *)address, sizeof(*address)) &&
	    !chmod(address->sun_path, 0666) && !listen(fd, MAX_CLIENTS))
		return fd;
	err = -errno;
	close(fd);
	return err;
}

/* Listens on a new socket, in place of the earlier one if there is any. */
static int open_socket(struct daemon *daemon, struct error *error)
{
	struct control_server *server = daemon->control;
	struct sockaddr_un address;
	int fd = control_address(&address) ?: listen_at(&address);
	sd_event_source *source;

	if (fd < 0)
		return error_set(error, -fd, "cannot listen at %s: %s", address.sun_path,
				 strerror(-fd));
	if (sd_event_add_io(daemon->loop, &source, fd, EPOLLIN, on_accept, daemon) < 0) {
		close(fd);
		return error_set(error, ENOMEM, "out of memory");
	}
	sd_event_source_set_io_fd_own(source, true);
	sd_event_source_disable_unref(server->source);
	server->source = source;
	close(server->spare_fd);
	server->spare_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	lstat(address.sun_path, &server->file);
	return 0;
}

/* Sets @address too. */
static bool is_in_place(const struct control_server *server, struct sockaddr_un *address)
{
	struct stat named;

	return !control_address(address) && !lstat(address->sun_path, &named) &&
	       named.st_dev == server->file.st_dev && named.st_ino == server->file.st_ino;
}

int control_server_start(struct daemon *daemon, struct error *error)
{
	daemon->control = calloc(1, sizeof(*daemon->control));
	if (!daemon->control)
		return error_set(error, ENOMEM, "out of memory");
	daemon->control->spare_fd = -1;
	return open_socket(daemon, error);
}

int control_server_restore(struct daemon *daemon, struct error *error)
{
	struct sockaddr_un address;

	if (is_in_place(daemon->control, &address))
		return 0;
	return open_socket(daemon, error) ?: 1;
}

void control_server_stop(struct daemon *daemon)
{
	struct control_server *server = daemon->control;
	struct sockaddr_un address;

	if (!server)
		return;
	if (is_in_place(server, &address))
		unlink(address.sun_path);
	for (int i = 0; i < MAX_CLIENTS; i++)
		hang_up(&server->clients[i]);
	sd_event_source_disable_unref(server->source);
	close(server->spare_fd);
	free(server);
}
