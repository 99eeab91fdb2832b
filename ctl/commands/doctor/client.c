// SPDX-License-Identifier: GPL-2.0
/* Tells a client from a server, and checks that its mounts have a way to use SMB Direct. */
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "commands/preload.h"
#include "commands/system.h"
#include "doctor.h"

#define OFFERED_HOST "127.0.0.1"
#define OFFERED_PORT "4455"

enum cifs_support {
	CIFS_ABSENT,
	CIFS_TCP_ONLY,
	CIFS_SMB_DIRECT,
};

/* Copies the server's address of the first cifs mount, and returns false if there is none. */
static bool find_mount(char server[ADDRESS_TEXT_SIZE])
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const struct mntent *mount;
	const char *option = NULL;

	if (!mounts)
		return false;
	while (!option && (mount = getmntent(mounts)))
		if (!strcmp(mount->mnt_type, "cifs") || !strcmp(mount->mnt_type, "smb3"))
			option = hasmntopt(mount, "addr");
	if (option) {
		option += strlen("addr=");
		snprintf(server, ADDRESS_TEXT_SIZE, "%.*s", (int)strcspn(option, ","), option);
	}
	endmntent(mounts);
	return option;
}

static bool serves_smb_direct(const struct doctor *doctor)
{
	return doctor->listener_count || (doctor->config && doctor->config->listener_count);
}

static bool has_connectors(const struct doctor *doctor)
{
	return doctor->config && doctor->config->connector_count;
}

bool is_only_a_client(const struct doctor *doctor)
{
	char server[ADDRESS_TEXT_SIZE];

	if (serves_smb_direct(doctor))
		return false;
	if (has_connectors(doctor))
		return true;
	/* With nothing configured yet, go by what is mounted, installed and running. */
	if (!find_mount(server) &&
	    (!path_exists("/sbin/mount.cifs") || path_exists("/usr/sbin/smbd")))
		return false;
	return !path_exists("/sys/module/ksmbd") && preload_smbd_state() == SMBD_STOPPED;
}

/* A loaded cifs lists its features. One that is only installed shows them by what it needs. */
static enum cifs_support find_cifs_support(void)
{
	char text[1024], *needs;
	bool rdma;

	if (read_start(text, sizeof(text), "/proc/fs/cifs/DebugData"))
		return strstr(text, ",SMB_DIRECT") ? CIFS_SMB_DIRECT : CIFS_TCP_ONLY;
	if (module_field("cifs", "depends", &needs))
		return CIFS_ABSENT;
	rdma = strstr(needs, "rdma") || strstr(needs, "smbdirect");
	free(needs);
	return rdma ? CIFS_SMB_DIRECT : CIFS_TCP_ONLY;
}

static void offer_connector(struct doctor *doctor, const char *server)
{
	finding_add(doctor, is_only_a_client(doctor) ? SEVERITY_WARNING : SEVERITY_NOTE,
		    "this kernel's cifs has no SMB Direct, so its mounts use TCP");
	finding_set_cure(doctor,
			 "add a '[connector nas]' with 'accept = " OFFERED_HOST ":" OFFERED_PORT
			 "' and 'server = %s' to %s, run '%s', and mount through it:",
			 server, doctor->config_path,
			 doctor->daemon ? "smbdirectctl reload" :
					  "systemctl enable --now smbdirect");
	finding_set_line(doctor, "mount -t cifs //SERVER/SHARE DIRECTORY -o ip=" OFFERED_HOST
				 ",port=" OFFERED_PORT ",user=NAME");
}

void check_cifs(struct doctor *doctor)
{
	char server[ADDRESS_TEXT_SIZE] = "SERVER";
	enum cifs_support support;

	if (!find_mount(server) && serves_smb_direct(doctor))
		return;
	support = find_cifs_support();
	if (support == CIFS_ABSENT)
		finding_add(doctor, SEVERITY_SKIPPED, "this kernel has no cifs");
	else if (support == CIFS_SMB_DIRECT)
		finding_add(doctor, SEVERITY_OK, "cifs has SMB Direct, for mounts with '-o rdma'");
	else if (has_connectors(doctor))
		finding_add(doctor, SEVERITY_OK,
			    "cifs has no SMB Direct, but can mount through a connector");
	else
		offer_connector(doctor, server);
}
