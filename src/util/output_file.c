// SPDX-License-Identifier: GPL-2.0-only
#include "util/output_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "util/cleanup.h"
#include "util/clock.h"

enum {
	MAX_LINKS = 40
};

/* Where a walk along a path stands. */
struct walk {
	char rest[PATH_MAX];
	int links;
	bool foreign_link;
};

static int enter(struct output_file *file, const char *name, int flags)
{
	int folder = openat(file->folder < 0 ? AT_FDCWD : file->folder, name,
			    O_PATH | O_DIRECTORY | O_CLOEXEC | flags);

	if (folder < 0)
		return -errno;
	cleanup_close(&file->folder);
	file->folder = folder;
	return 0;
}

/* Moves the next component of the path into file->name. */
static int take_component(struct output_file *file, struct walk *walk)
{
	int result = walk->rest[0] == '/' ? enter(file, "/", 0) : 0;
	const char *start = walk->rest + strspn(walk->rest, "/");
	size_t length = strcspn(start, "/");

	if (result || !length || length > NAME_MAX)
		return result ?: length ? -ENAMETOOLONG : -EISDIR;
	memcpy(file->name, start, length);
	file->name[length] = '\0';
	start += length;
	if (*start && !start[strspn(start, "/")])
		return -EISDIR;
	start += strspn(start, "/");
	memmove(walk->rest, start, strlen(start) + 1);
	return 0;
}

static int splice_link(struct walk *walk, int link, const struct stat *status)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(link, "", target, sizeof(target));

	walk->foreign_link = status->st_uid != 0 && status->st_uid != geteuid();
	if (walk->foreign_link || ++walk->links > MAX_LINKS)
		return -ELOOP;
	if (length < 0)
		return -errno;
	if (length + 1 + strlen(walk->rest) >= sizeof(target))
		return -ENAMETOOLONG;
	sprintf(target + length, "%s%s", walk->rest[0] ? "/" : "", walk->rest);
	memcpy(walk->rest, target, sizeof(target));
	return 0;
}

static int open_directly(struct output_file *file, int flags)
{
	file->fd = openat(file->folder, file->name, O_WRONLY | O_CLOEXEC | O_NOCTTY | flags);
	return file->fd < 0 ? -errno : 0;
}

/* The links in /proc, which /dev/stdout leads to, are descriptors rather than paths. */
static bool in_procfs(int folder)
{
	struct statfs status;

	return fstatfs(folder, &status) == 0 && status.f_type == PROC_SUPER_MAGIC;
}

/* Ends at the last component's folder and name, having opened it if it is no regular file. */
static int resolve(struct output_file *file, struct walk *walk)
{
	int result = enter(file, ".", 0);

	while (!result && !(result = take_component(file, walk))) {
		CLEANUP(close)
		int entry = openat(file->folder, file->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
		bool last = !walk->rest[0];
		struct stat status;

		if (entry < 0 || fstat(entry, &status))
			return last && errno == ENOENT ? 0 : -errno;
		if (S_ISLNK(status.st_mode) && in_procfs(file->folder)) {
			if (last)
				return open_directly(file, O_APPEND);
			result = enter(file, file->name, 0);
		} else if (S_ISLNK(status.st_mode)) {
			result = splice_link(walk, entry, &status);
		} else if (!last) {
			result = enter(file, file->name, O_NOFOLLOW);
		} else if (!S_ISREG(status.st_mode)) {
			return open_directly(file, O_NOFOLLOW);
		} else {
			return faccessat(file->folder, file->name, W_OK, AT_EACCESS) ? -errno : 0;
		}
	}
	return result;
}

static int create(struct output_file *file, mode_t mode)
{
	char name[sizeof(file->temporary_name)];

	snprintf(name, sizeof(name), ".memprobe-%d-%" PRIx64, getpid(), clock_now_ns());
	file->fd = openat(file->folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (file->fd < 0)
		return -errno;
	memcpy(file->temporary_name, name, sizeof(name));
	return 0;
}

int output_file_open(struct output_file *file, const char *path, mode_t mode, struct error *err)
{
	struct walk walk = { 0 };
	int result = -ENAMETOOLONG;

	*file = OUTPUT_FILE_CLOSED;
	if (snprintf(walk.rest, sizeof(walk.rest), "%s", path) < (int)sizeof(walk.rest))
		result = resolve(file, &walk);
	if (!result && file->fd < 0)
		result = create(file, mode);
	if (!result)
		return 0;
	if (walk.foreign_link)
		error_explain(err, EPERM,
			      "will not write '%s': '%s' is another user's symbolic link", path,
			      file->name);
	else
		error_set(err, result, "cannot write '%s'", path);
	output_file_close(file);
	return error_remedy(err, "name a file in a folder that you can write to with -o");
}

int output_file_publish(struct output_file *file, const char *other_name, struct error *err)
{
	const char *name = other_name ?: file->name;

	if (file->temporary_name[0] &&
	    renameat(file->folder, file->temporary_name, file->folder, name))
		return error_set(err, errno, "cannot write '%s'", name);
	file->temporary_name[0] = '\0';
	return 0;
}

void output_file_close(struct output_file *file)
{
	if (file->temporary_name[0])
		unlinkat(file->folder, file->temporary_name, 0);
	cleanup_close(&file->fd);
	cleanup_close(&file->folder);
	*file = OUTPUT_FILE_CLOSED;
}
