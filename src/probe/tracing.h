// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_PROBE_TRACING_H
#define MEMPROBE_PROBE_TRACING_H

/* The kernel's table of uprobes, in tracefs. It is shared with everybody on the machine. */

#include <stdbool.h>
#include <stdint.h>

#include "util/error.h"
#include "util/interner.h"
#include "util/vector.h"

/* One line of the table. Probes with the same group and event form one event. */
struct uprobe {
	const char *group;
	const char *event;
	const char *path;
	uint64_t offset;
	bool is_return;
	const char *arguments;
};

/* All zeroes is empty. */
struct uprobes {
	VECTOR(struct uprobe) list;
	struct interner strings;
};

/* Copies the strings. Returns 0 or -ENOMEM. */
int uprobes_add(struct uprobes *uprobes, const struct uprobe *uprobe);
void uprobes_fini(struct uprobes *uprobes);

static inline void cleanup_uprobes_fini(struct uprobes *uprobes)
{
	uprobes_fini(uprobes);
}

/* Whether tracefs would read the path as one plain word. */
bool uprobe_path_is_plain(const char *path);

/* Where tracefs is mounted, or NULL. */
const char *tracing_folder(void);

/* Mounts tracefs if need be, and checks that this process may register uprobes. */
int tracing_prepare(struct error *err);

/* Opens the table's file for reading, to hold locks on. */
int tracing_open_table(struct error *err);

/* Adds every registered uprobe, whoever owns it. */
int tracing_list(struct uprobes *uprobes, struct error *err);

/* A path that is not plain is refused. */
int tracing_add(const struct uprobe *uprobe, struct error *err);

/* Removes an event with all its probes. One that is not there is no error; one in use is EBUSY. */
int tracing_remove(const char *group, const char *event, struct error *err);

#endif
