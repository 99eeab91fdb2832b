// SPDX-License-Identifier: GPL-2.0
/* Reads a text file, and replaces it whole, so that a crash leaves the old text or the new. */
#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "commands/system.h"
#include "lib/util.h"
#include "setup.h"

struct line line_at(const char *text)
{
	struct line line = { .start = text, .length = strcspn(text, "\r\n") };

	line.next = text + line.length;
	line.next += strncmp(line.next, "\r\n", 2) ? !!*line.next : 2;
	while (line.length && strchr(" \t", text[line.length - 1]))
		line.length--;
	return line;
}

bool line_starts(struct line line, const char *text)
{
	return line.length >= strlen(text) && !strncmp(line.start, text, strlen(text));
}

bool line_is(struct line line, const char *text)
{
	return line.length == strlen(text) && line_starts(line, text);
}

int edit_begin(struct edit *edit, char *path, struct error *error)
{
	struct stat status;
	size_t size = 0;
	ssize_t length;
	FILE *file;
	int err;

	*edit = (struct edit){ .path = path };
	/* Replacing it would turn a device, or a link that leads nowhere, into a file. */
	if (!lstat(path, &status) && (stat(path, &status) || !S_ISREG(status.st_mode)))
		return error_set(
			error, EOPNOTSUPP,
			"%s is neither a regular file nor a link to one; remove it, and run this again",
			path);
	file = fopen(path, "re");
	if (!file)
		return errno == ENOENT ? 0 :
					 error_set(error, errno, "%s: %s", path, strerror(errno));

	length = getdelim(&edit->before, &size, '\0', file);
	err = ferror(file) ? errno : 0;
	fclose(file);
	if (err)
		return error_set(error, err, "%s: %s", path, strerror(err));
	if (length < 0) {
		free(edit->before);
		edit->before = checked(strdup(""));
	} else if (strlen(edit->before) < (size_t)length) {
		return error_set(error, EINVAL, "%s: there is a NUL byte; save the file as UTF-8",
				 path);
	}
	edit->after = checked(strdup(edit->before));
	return 0;
}

void edit_set(struct edit *edit, char *text)
{
	free(edit->after);
	edit->after = text;
}

bool edit_changes(const struct edit *edit)
{
	return edit->before && edit->after ? strcmp(edit->before, edit->after) :
					     edit->before != edit->after;
}

/* The file itself, and not a link to it, is what gets replaced. */
static char *real_file(const struct edit *edit)
{
	return realpath(edit->path, NULL) ?: checked(strdup(edit->path));
}

static int cannot_write(const struct edit *edit, int err, struct error *error)
{
	return error_set(error, err, "cannot write %s: %s%s", edit->path, strerror(err),
			 err == EACCES && geteuid() ? "; run this as root" : "");
}

/* The file's directory may be missing, but not that one's parent. */
int edit_check_writable(const struct edit *edit, struct error *error)
{
	char *path, *directory;
	int err = 0;

	if (!edit_changes(edit))
		return 0;
	path = real_file(edit);
	directory = dirname(path);
	if (access(directory, W_OK) && (errno != ENOENT || access(dirname(directory), W_OK)))
		err = cannot_write(edit, errno, error);
	free(path);
	return err;
}

static int replace(const char *path, const char *text)
{
	char *temporary = text_format("%s.XXXXXX", path);
	const char *const copy_attributes[] = {
		"cp", "--attributes-only", "--preserve=all", "--", path, temporary, NULL
	};
	struct stat old = { .st_mode = 0644, .st_uid = -1, .st_gid = -1 };
	int fd = mkstemp(temporary), err = 0;
	char *output = NULL;

	/* For ACLs and security labels, which not every file system has */
	if (fd >= 0 && !stat(path, &old))
		capture(copy_attributes, &output);
	free(output);
	if (fd < 0 || dprintf(fd, "%s", text) < 0 || fchown(fd, old.st_uid, old.st_gid) ||
	    fchmod(fd, old.st_mode) || fsync(fd) || rename(temporary, path))
		err = errno;
	if (fd >= 0)
		close(fd);
	if (fd >= 0 && err)
		unlink(temporary);
	free(temporary);
	return err;
}

int edit_apply(const struct edit *edit, struct error *error)
{
	char *path, *copy, *directory;
	int err;

	if (!edit_changes(edit))
		return 0;
	path = real_file(edit);
	copy = checked(strdup(path));
	directory = dirname(copy);
	if (edit->after) {
		if (!mkdir(directory, 0755))
			chmod(directory, 0755);
		err = replace(path, edit->after);
	} else {
		err = unlink(edit->path) ? errno : 0;
		rmdir(directory); /* fails if it holds anything else */
	}
	free(copy);
	free(path);
	return err ? cannot_write(edit, err, error) : 0;
}

void edit_free(struct edit *edit)
{
	free(edit->path);
	free(edit->before);
	free(edit->after);
	free(edit->added);
}
