// SPDX-License-Identifier: GPL-2.0
/* Forks the daemon's child processes, and drops their privileges. */
#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/child.h"
#include "daemon/log.h"
#include "lib/util.h"

#define NOBODY 65534

static uid_t child_uid = NOBODY;
static gid_t child_gid = NOBODY;

static void raise_limit(int resource)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };

	if (!setrlimit(resource, &limit) || getrlimit(resource, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(resource, &limit);
}

void child_prepare(void)
{
	const struct passwd *user = getpwnam("smbdirect");

	if (user) {
		child_uid = user->pw_uid;
		child_gid = user->pw_gid;
	}
	/* Workers pin buffers without CAP_IPC_LOCK, and enforce their own bound on them. */
	raise_limit(RLIMIT_MEMLOCK);
	raise_limit(RLIMIT_NOFILE);
}

static void close_all_but(int first, int second)
{
	int keep[2] = { first < second ? first : second, first < second ? second : first };
	unsigned int from = STDERR_FILENO + 1;

	for (int i = 0; i < 2; i++) {
		if (keep[i] < (int)from)
			continue;
		if (keep[i] > (int)from)
			close_range(from, keep[i] - 1, 0);
		from = keep[i] + 1;
	}
	close_range(from, ~0U, 0);
}

/* Without CAP_SETUID and CAP_SETGID a child keeps its user, and loses only its capabilities. */
static int change_user(void)
{
	if (geteuid())
		return 0;
	if (setgroups(0, NULL) || setresgid(child_gid, child_gid, child_gid) ||
	    setresuid(child_uid, child_uid, child_uid))
		return errno == EPERM || errno == EINVAL ? 0 : -1;
	return 0;
}

static int drop_privileges(bool keeps_net_admin)
{
	cap_t kept = cap_from_text(keeps_net_admin ? "cap_net_admin=ep" : "=");
	int err;

	/* Emptying the bounding set needs CAP_SETPCAP; without it, PR_SET_NO_NEW_PRIVS suffices. */
	for (cap_value_t capability = 0; capability < cap_max_bits(); capability++)
		cap_drop_bound(capability);
	/* A child that keeps CAP_NET_ADMIN keeps its user, so that the others cannot signal it. */
	err = !kept || (!keeps_net_admin && change_user()) || cap_set_proc(kept) ||
	      prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
	cap_free(kept);
	return err ? -1 : 0;
}

/* Signals stay blocked in a child, so only the daemon acts on one sent to the process group. */
static int run(const struct child_spec *spec, int fd)
{
	close_all_but(fd, spec->extra_fd);
	if (drop_privileges(spec->keeps_net_admin)) {
		log_line(LOG_ERR, "%s cannot give up its privileges: %s", spec->name,
			 strerror(errno));
		return EXIT_FAILURE;
	}
	prctl(PR_SET_NAME, spec->name, 0, 0, 0);
	return spec->run(fd, spec->extra_fd, spec->context);
}

int child_start(struct child *child, const struct child_spec *spec, struct error *error)
{
	int fds[2], err;
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, fds))
		return error_set(error, errno, "cannot start %s: %s", spec->name, strerror(errno));
	pid = fork();
	if (!pid)
		_exit(run(spec, fds[1]));
	err = errno;
	close(fds[1]);
	if (pid < 0) {
		close(fds[0]);
		return error_set(error, err, "cannot start %s: %s", spec->name, strerror(err));
	}
	*child = (struct child){ pid, fds[0] };
	return 0;
}

void child_wait_for_daemon(int daemon_fd)
{
	char byte;

	while (read(daemon_fd, &byte, 1) < 0 && errno == EINTR)
		;
}

bool child_is_alive(const struct child *child)
{
	siginfo_t info = {};

	return child->pid && !waitid(P_PID, child->pid, &info, WEXITED | WNOHANG | WNOWAIT) &&
	       !info.si_pid;
}

int child_stop(struct child *child)
{
	int status = 0;

	if (!child->pid)
		return 0;
	/* Without CAP_KILL the signal fails, and the child exits when its socket closes. */
	kill(child->pid, SIGKILL);
	close(child->fd);
	waitpid(child->pid, &status, 0);
	child->pid = 0;
	return status;
}

bool has_net_admin(void)
{
	cap_flag_value_t effective = CAP_CLEAR;
	cap_t capabilities = checked(cap_get_proc());

	cap_get_flag(capabilities, CAP_NET_ADMIN, CAP_EFFECTIVE, &effective);
	cap_free(capabilities);
	return effective == CAP_SET;
}
