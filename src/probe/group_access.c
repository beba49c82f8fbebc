// SPDX-License-Identifier: GPL-2.0-only
#include "probe/group_access.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "probe/published_file.h"
#include "util/cleanup.h"
#include "util/cursor.h"
#include "util/macros.h"

/* The group, then each changed file's path in tracefs with its former group and mode. */
#define JOURNAL PUBLICATION_FOLDER "/group-access"

static const char *const common_files[] = {
	".",	  "uprobe_events",	"kprobe_events",       "printk_formats", "saved_cmdlines",
	"events", "events/header_page", "events/header_event", "events/ftrace",
};

static const char *const event_files[] = { "", "/id", "/format" };

static int open_tracefs(struct error *err)
{
	const char *folder = tracing_folder();
	int fd = folder ? open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;

	return fd < 0 ? error_set(err, folder ? errno : ENOENT, "cannot open tracefs") : fd;
}

/* The group's permissions become these, so that it gains no right to write. */
static mode_t needed_bits(const char *path, mode_t mode)
{
	if (!S_ISDIR(mode))
		return S_IRGRP;
	return strcmp(path, ".") == 0 ? S_IXGRP : S_IRGRP | S_IXGRP;
}

static void note_file(struct buffer *journal, int tracefs, const char *path)
{
	struct stat status;

	if (fstatat(tracefs, path, &status, 0))
		return;

	mode_t for_others = needed_bits(path, status.st_mode) >> 3;

	if ((status.st_mode & for_others) == for_others)
		return;
	buffer_string(journal, path);
	buffer_u32(journal, status.st_gid);
	buffer_u32(journal, status.st_mode);
}

static void note_files(struct buffer *journal, int tracefs, const struct uprobes *events)
{
	char path[PATH_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(common_files); i++)
		note_file(journal, tracefs, common_files[i]);
	vector_for_each(uprobe, &events->list) {
		snprintf(path, sizeof(path), "events/%s", uprobe->group);
		note_file(journal, tracefs, path);
		for (size_t i = 0; i < ARRAY_SIZE(event_files); i++) {
			snprintf(path, sizeof(path), "events/%s/%s%s", uprobe->group, uprobe->event,
				 event_files[i]);
			note_file(journal, tracefs, path);
		}
	}
}

/*
 * Since Linux 6.8 a file whose group was never set has that of tracefs's top folder, so opening the
 * folder would open the trace buffer too. Setting a group to what it is stops that. Files under
 * "events" follow that folder instead, and those in a closed folder cannot be reached.
 */
static int pin_group(const char *path, const struct stat *status, int type, struct FTW *where)
{
	if (where->level == 0 || type == FTW_NS)
		return FTW_CONTINUE;
	if (chown(path, -1, status->st_gid) && errno != ENOENT)
		return FTW_STOP;
	if (type == FTW_D &&
	    (!(status->st_mode & S_IXOTH) || strcmp(path + where->base, "events") == 0))
		return FTW_SKIP_SUBTREE;
	return FTW_CONTINUE;
}

/* Gives the journal's files to the group, or for GROUP_NONE gives them back. */
static int apply(struct cursor journal, int tracefs, gid_t group, struct error *err)
{
	uint32_t holder, former_group, mode;
	const char *path;
	int result = 0;

	cursor_u32(&journal, &holder);
	while (cursor_string(&journal, &path) && cursor_u32(&journal, &former_group) &&
	       cursor_u32(&journal, &mode)) {
		gid_t owner = group == GROUP_NONE ? former_group : group;

		if (group != GROUP_NONE)
			mode = (mode & ~S_IRWXG) | needed_bits(path, mode);
		if ((fchmodat(tracefs, path, mode & ALLPERMS & ~S_IRWXG, 0) ||
		     fchownat(tracefs, path, -1, owner, 0) ||
		     fchmodat(tracefs, path, mode & ALLPERMS, 0)) &&
		    errno != ENOENT)
			result = error_set(err, errno, "cannot change who may read %s in tracefs",
					   path);
	}
	return result;
}

gid_t group_access_holder(void)
{
	CLEANUP(free) char *bytes = NULL;
	struct error ignored;
	uint32_t holder;
	size_t size;

	if (published_file_read(JOURNAL, &bytes, &size, &ignored))
		return GROUP_NONE;

	struct cursor journal = cursor_over(bytes, size);

	return cursor_u32(&journal, &holder) ? holder : GROUP_NONE;
}

int group_access_close(struct error *err)
{
	CLEANUP(free) char *bytes = NULL;
	size_t size;
	int result = published_file_read(JOURNAL, &bytes, &size, err);

	if (result)
		return result == -ENOENT || result == -ENOTDIR ? 0 : result;

	CLEANUP(close) int tracefs = open_tracefs(err);

	if (tracefs < 0 || apply(cursor_over(bytes, size), tracefs, GROUP_NONE, err))
		return -err->code;
	return published_file_remove(JOURNAL, err);
}

int group_access_open(gid_t group, const struct uprobes *events, struct error *err)
{
	CLEANUP(buffer_fini) struct buffer journal = { 0 };
	CLEANUP(close) int tracefs = open_tracefs(err);

	if (tracefs < 0 || group_access_close(err))
		return -err->code;
	if (nftw(tracing_folder(), pin_group, 8, FTW_PHYS | FTW_ACTIONRETVAL))
		return error_set(err, errno, "cannot keep the rest of tracefs closed");
	buffer_u32(&journal, group);
	note_files(&journal, tracefs, events);
	/* First, so that whatever happens next can be undone. */
	if (published_file_write(JOURNAL, &journal, err))
		return -err->code;
	return apply(cursor_over(journal.bytes.items, journal.bytes.count), tracefs, group, err);
}
