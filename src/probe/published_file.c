// SPDX-License-Identifier: GPL-2.0-only
#include "probe/published_file.h"

#include <stdarg.h>
#include <sys/stat.h>

#include "util/cleanup.h"
#include "util/file.h"
#include "util/output_file.h"
#include "util/units.h"

int publication_stale(struct error *err, const char *format, ...)
{
	char reason[sizeof(err->message)];
	va_list args;

	va_start(args, format);
	vsnprintf(reason, sizeof(reason), format, args);
	va_end(args);
	error_explain(err, ESTALE, "the installed probes are stale: %s", reason);
	return error_remedy(err, "run 'sudo memprobe install' again");
}

int published_file_read(const char *path, char **bytes, size_t *size, struct error *err)
{
	CLEANUP(close) int fd = file_open_regular(path);
	struct stat status;

	if (fd < 0)
		return error_set(err, fd, "cannot open %s", path);
	if (fstat(fd, &status) || status.st_uid != 0 || (status.st_mode & (S_IWGRP | S_IWOTH)))
		return publication_stale(err, "%s may be written by others than root", path);

	int result = file_read(descriptor_path(fd).text, 16 * MIB, bytes, size);

	return result ? error_set(err, result, "cannot read %s", path) : 0;
}

static int make_folder(struct error *err)
{
	struct stat status;

	if (mkdir(PUBLICATION_FOLDER, 0755) && errno != EEXIST)
		return error_set(err, errno, "cannot create " PUBLICATION_FOLDER);
	if (lstat(PUBLICATION_FOLDER, &status) || !S_ISDIR(status.st_mode) || status.st_uid != 0)
		return error_explain(err, EPERM, PUBLICATION_FOLDER " is not a folder of root's");
	/* Whatever the umask. */
	if (chmod(PUBLICATION_FOLDER, 0755))
		return error_set(err, errno, "cannot make " PUBLICATION_FOLDER " readable");
	return 0;
}

int published_file_write(const char *path, const struct buffer *content, struct error *err)
{
	CLEANUP(output_file_close) struct output_file file = OUTPUT_FILE_CLOSED;

	if (content->failed)
		return error_no_memory(err);
	if (make_folder(err) || output_file_open(&file, path, 0644, err))
		return -err->code;

	int result = fchmod(file.fd, 0644)
			     ? -errno
			     : file_write_all(file.fd, content->bytes.items, content->bytes.count);

	if (result)
		return error_set(err, result, "cannot write %s", path);
	return output_file_publish(&file, NULL, err);
}

int published_file_remove(const char *path, struct error *err)
{
	if (unlink(path) && errno != ENOENT && errno != ENOTDIR)
		return error_set(err, errno, "cannot remove %s", path);
	rmdir(PUBLICATION_FOLDER);
	return 0;
}
