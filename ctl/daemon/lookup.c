// SPDX-License-Identifier: GPL-2.0
/* Runs getaddrinfo() in smbdirect-name, a process without privileges that answers once. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/lookup.h"
#include "lib/util.h"

/* By default the resolver tries its second name server after 5 s. */
#define LOOKUP_SEC 8

struct answer {
	struct server_list servers;
	struct error error;
};

static int run(int daemon_fd, int extra_fd __always_unused, void *name)
{
	struct answer answer = {};
	int count;

	/* SIGIO ends this process when the daemon closes the socket, and SIGALRM when time is up. */
	fcntl(daemon_fd, F_SETOWN, getpid());
	fcntl(daemon_fd, F_SETFL, O_ASYNC);
	if (!recv(daemon_fd, &count, sizeof(count), MSG_DONTWAIT))
		return EXIT_FAILURE;
	alarm(LOOKUP_SEC);
	count = address_resolve(name, answer.servers.addresses, MAX_RESOLVED_ADDRESSES,
				&answer.error);
	answer.servers.count = count > 0 ? count : 0;
	return send(daemon_fd, &answer, sizeof(answer), MSG_NOSIGNAL) < 0 ? EXIT_FAILURE :
									    EXIT_SUCCESS;
}

/* Returns the child's wait status. */
static int stop(struct lookup *lookup)
{
	lookup->source = sd_event_source_disable_unref(lookup->source);
	return child_stop(&lookup->child);
}

/* A name server that blocks a name may answer 0.0.0.0, which would lead back to this host. */
static bool names_hosts(const struct server_list *servers)
{
	for (unsigned int i = 0; i < servers->count; i++) {
		const struct smbrdma_address *address = &servers->addresses[i];

		if ((address->family != AF_INET && address->family != AF_INET6) ||
		    address_is_any(address))
			return false;
	}
	return true;
}

static int on_answer(sd_event_source *source __always_unused, int fd,
		     uint32_t events __always_unused, void *context)
{
	struct lookup *lookup = context;
	struct answer answer;
	ssize_t size = recv(fd, &answer, sizeof(answer), MSG_DONTWAIT);
	int status = stop(lookup);

	/* The child has parsed what a name server sent, so its answer is checked. */
	if (size != sizeof(answer) || answer.servers.count > MAX_RESOLVED_ADDRESSES) {
		error_set(&lookup->error, 0, "cannot look up '%s': %s", lookup->name,
			  WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM ?
				  "no name server answers" :
				  "the process that does so has failed");
	} else if (!answer.servers.count) {
		error_set(&lookup->error, 0, "%.*s", (int)sizeof(answer.error.text) - 1,
			  answer.error.text);
	} else if (!names_hosts(&answer.servers)) {
		error_set(&lookup->error, 0, "cannot look up '%s': its address is that of no host",
			  lookup->name);
	} else {
		lookup->found = answer.servers;
		lookup->error = (struct error){};
	}
	lookup->done(lookup);
	return 0;
}

int lookup_start(struct lookup *lookup, sd_event *loop, const char *name,
		 void (*done)(struct lookup *lookup))
{
	const struct child_spec spec = {
		.name = "smbdirect-name",
		.extra_fd = -1,
		.run = run,
		.context = lookup->name,
	};
	int err;

	stop(lookup);
	if (strcmp(lookup->name, name))
		*lookup = (struct lookup){};
	snprintf(lookup->name, sizeof(lookup->name), "%s", name);
	lookup->done = done;
	err = child_start(&lookup->child, &spec, &lookup->error);
	if (err || sd_event_add_io(loop, &lookup->source, lookup->child.fd, EPOLLIN, on_answer,
				   lookup) >= 0)
		return err;
	stop(lookup);
	return error_set(&lookup->error, ENOMEM, "out of memory");
}

void lookup_cancel(struct lookup *lookup)
{
	stop(lookup);
}
