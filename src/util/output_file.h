// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_UTIL_OUTPUT_FILE_H
#define MEMPROBE_UTIL_OUTPUT_FILE_H

/*
 * A file that is safe to write as root in a folder that others control. It is created under a
 * temporary name, so an older file survives until output_file_publish, and no symbolic link is
 * followed unless root or this user made it. A device or a pipe is written directly.
 */

#include <limits.h>
#include <sys/types.h>

#include "util/error.h"

struct output_file {
	int fd;
	int folder;
	char name[NAME_MAX + 1];
	char temporary_name[48]; /* empty once published, or when writing directly */
};

#define OUTPUT_FILE_CLOSED ((struct output_file){ .fd = -1, .folder = -1 })

int output_file_open(struct output_file *file, const char *path, mode_t mode, struct error *err);

/* Gives the file its name, or else `other_name` in the same folder. Writing may go on. */
int output_file_publish(struct output_file *file, const char *other_name, struct error *err);

/* Removes the file unless it was published. */
void output_file_close(struct output_file *file);

static inline void cleanup_output_file_close(struct output_file *file)
{
	output_file_close(file);
}

#endif
