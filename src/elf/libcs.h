// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ELF_LIBCS_H
#define MEMPROBE_ELF_LIBCS_H

/* A list of C libraries, each inode once. All zeroes is empty. */

#include "arch/arch.h"
#include "util/error.h"
#include "util/file.h"
#include "util/vector.h"

struct libc {
	int fd;
	char *path; /* on this machine, without symlinks */
	struct file_id id;
	const struct arch *arch; /* NULL for a CPU that has no table */
	bool runnable; /* by this kernel */
};

struct libcs {
	VECTOR(struct libc) list;
};

/* Adds every libc.so.6 of the system in the folder `root`, or of this machine for NULL. */
int libcs_discover(struct libcs *libcs, const char *root, struct error *err);

/* Adds the musl libraries of this machine. */
int libcs_discover_musl(struct libcs *libcs, struct error *err);

/* Adds one file, whatever its name. */
int libcs_add(struct libcs *libcs, const char *path, struct error *err);

void libcs_fini(struct libcs *libcs);

static inline void cleanup_libcs_fini(struct libcs *libcs)
{
	libcs_fini(libcs);
}

#endif
