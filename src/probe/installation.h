// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_PROBE_INSTALLATION_H
#define MEMPROBE_PROBE_INSTALLATION_H

/*
 * The machine's one installation: Qt Creator's events, a probe set for recorders without root,
 * and the file that publishes both. It lasts until it is removed or the machine reboots.
 */

#include "probe/group_access.h"
#include "probe/qt_events.h"

struct installation_request {
	const struct definitions *definitions;
	const struct libcs *libcs; /* the runnable ones go into the probe set */
	const struct uprobes *qt_events; /* planned for some of them */
	gid_t group; /* GROUP_NONE leaves the access as it is */
	/* Hears what recorders will miss with the probe set. */
	void (*note)(void *context, const char *text);
	void *context;
};

/*
 * Makes the installation what is asked for, replacing an earlier one and the leftovers of Qt
 * Creator's script. Returns 1, or 0 if all was so already. A failure puts back what was there.
 */
int installation_apply(const struct installation_request *request, struct error *err);

/* Returns how many of Qt Creator's events it removed. Goes on past one that is in use. */
int installation_remove(const struct definitions *definitions, struct error *err);

/*
 * Adds the installed probes of Qt Creator's events, under their files' real paths. Needs no
 * privilege: without tracefs it reads what was published. Having none is no error. -ESTALE comes
 * with those that are left.
 */
int installation_list(const struct definitions *definitions, struct uprobes *uprobes,
		      struct error *err);

#endif
