// SPDX-License-Identifier: GPL-2.0-only
#include "util/file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "util/buffer.h"
#include "util/cleanup.h"

struct descriptor_path descriptor_path(int fd)
{
	struct descriptor_path path;

	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
	return path;
}

int file_open_regular(const char *path)
{
	CLEANUP(close) int handle = open(path, O_PATH | O_CLOEXEC);
	struct stat status;

	if (handle < 0 || fstat(handle, &status))
		return -errno;
	if (!S_ISREG(status.st_mode))
		return S_ISDIR(status.st_mode) ? -EISDIR : -EINVAL;

	int fd = open(descriptor_path(handle).text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	return fd < 0 ? -errno : fd;
}

int file_identify(int fd, struct file_id *id)
{
	struct stat status;

	if (fstat(fd, &status))
		return -errno;
	*id = (struct file_id){ status.st_dev, status.st_ino };
	return 0;
}

int file_read(const char *path, size_t limit, char **text, size_t *size)
{
	CLEANUP(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	CLEANUP(buffer_fini) struct buffer content = { 0 };
	char block[16384];
	ssize_t got;

	if (fd < 0)
		return -errno;
	while ((got = TEMP_FAILURE_RETRY(read(fd, block, sizeof(block)))) > 0) {
		if (content.bytes.count + got > limit)
			return -EFBIG;
		buffer_append(&content, block, got);
	}
	if (got < 0)
		return -errno;
	if (size)
		*size = content.bytes.count;
	buffer_u8(&content, '\0');
	if (content.failed)
		return -ENOMEM;
	*text = (char *)TAKE(content.bytes.items);
	return 0;
}

int file_write_all(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written =
			TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));

		if (written < 0)
			return -errno;
		done += written;
	}
	return 0;
}
