// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ELF_ROOT_H
#define MEMPROBE_ELF_ROOT_H

/*
 * Paths within a folder that stands for "/", where an absolute symlink leads back into the folder.
 * `root` is a descriptor of that folder, or ROOT_OF_MACHINE.
 */

#include <stddef.h>

enum {
	ROOT_OF_MACHINE = -1
};

/* As file_open_regular and file_read. */
int root_open_regular(int root, const char *path);
int root_read(int root, const char *path, size_t limit, char **text, size_t *size);

/*
 * Expands the wildcards of an absolute pattern, in alphabetical order. What follows the last
 * wildcard need not exist. A negative result of `visit` ends the walk and is returned.
 */
int root_glob(int root, const char *pattern, int (*visit)(void *context, const char *path),
	      void *context);

#endif
