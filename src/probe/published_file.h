// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_PROBE_PUBLISHED_FILE_H
#define MEMPROBE_PROBE_PUBLISHED_FILE_H

/* Files in PUBLICATION_FOLDER, which everybody may read and only root may write. */

#include "util/buffer.h"
#include "util/error.h"

#define PUBLICATION_FOLDER "/run/memprobe"

/* The caller frees `bytes`. -ESTALE for a file that others than root could have written. */
int published_file_read(const char *path, char **bytes, size_t *size, struct error *err);

/* Replaces the file in one step. */
int published_file_write(const char *path, const struct buffer *content, struct error *err);

/* The folder goes with its last file. */
int published_file_remove(const char *path, struct error *err);

/* Says that the installation is stale for the reason given, and how to mend it. */
int publication_stale(struct error *err, const char *format, ...) PRINTF_LIKE(2);

#endif
