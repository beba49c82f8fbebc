// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_UTIL_FILE_H
#define MEMPROBE_UTIL_FILE_H

/* All of these return a negative errno on failure. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A file's identity as stat() gives it. Uprobes follow this, not the path. */
struct file_id {
	uint64_t device;
	uint64_t inode;
};

static inline bool file_id_equal(struct file_id a, struct file_id b)
{
	return a.device == b.device && a.inode == b.inode;
}

/* A path that opens what the descriptor has open, for as long as it does. */
struct descriptor_path {
	char text[32];
};
struct descriptor_path descriptor_path(int fd);

/*
 * Opens an untrusted path for reading and returns the descriptor. Anything but a regular file
 * gives -EINVAL without being opened, so a FIFO cannot block and a device sees nothing.
 */
int file_open_regular(const char *path);

int file_identify(int fd, struct file_id *id);

/* Reads a whole file, NUL-terminated, for the caller to free; -EFBIG past `limit` bytes. */
int file_read(const char *path, size_t limit, char **text, size_t *size /* may be NULL */);

int file_write_all(int fd, const void *bytes, size_t size);

#endif
