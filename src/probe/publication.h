// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_PROBE_PUBLICATION_H
#define MEMPROBE_PROBE_PUBLICATION_H

/*
 * What `memprobe install` tells those who may not read tracefs, in a file that only root can write.
 * All zeroes is empty.
 */

#include "probe/fused.h"
#include "probe/published_file.h"

#define PUBLICATION_PATH PUBLICATION_FOLDER "/installation"

/* Enough to notice that a file was replaced or rewritten. */
struct file_version {
	struct file_id id;
	uint64_t size;
	uint64_t modified_ns;
};

struct published_library {
	const char *path;
	struct file_version version;
};

/* One probe of an event, by which it can be told from another that has taken its id. */
struct witness {
	const char *path;
	uint64_t offset;
};

struct publication {
	const char *boot_id;
	const char *group; /* of the set's events; no two installations share it */
	struct witness witnesses[PROBE_EVENT_KINDS];
	VECTOR(struct published_library) files;
	struct uprobes qt_events; /* under their files' real paths */
	struct probe_set *set;
	struct interner strings;
};

void publication_fini(struct publication *publication);

static inline void cleanup_publication_fini(struct publication *publication)
{
	publication_fini(publication);
}

/* Starts a publication for this boot, with an empty set. */
int publication_init(struct publication *publication, const char *group, struct error *err);
int publication_add_file(struct publication *publication, int fd, const char *path,
			 struct error *err);

/* Takes the witnesses from the set's probes, while their descriptors are open. */
int publication_add_witnesses(struct publication *publication, const struct uprobes *probes,
			      struct error *err);

void publication_encode(const struct publication *publication, struct buffer *out);

/* -ENOENT if nothing is installed; -ESTALE if it dates from another boot or another memprobe. */
int publication_read(struct publication *publication, struct error *err);

/* -ESTALE, naming the file, if a library has changed since. */
int publication_check_files(const struct publication *publication, struct error *err);

/*
 * -ESTALE if the kernel no longer has the set's events. Check the files first. Keeps them from
 * being removed until the set is closed, which may then take a tenth of a second.
 */
int publication_check_events(const struct publication *publication, struct error *err);

#endif
