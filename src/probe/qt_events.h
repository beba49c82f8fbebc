// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_PROBE_QT_EVENTS_H
#define MEMPROBE_PROBE_QT_EVENTS_H

/*
 * The events that Qt Creator knows: one for each function's entry and one for its result, named
 * probe_libc:perfprofiler_MACHINE_FUNCTION and ..._ret. Planning them needs no privilege.
 */

#include "elf/libcs.h"
#include "event/qt_names.h"
#include "probe/definitions.h"
#include "probe/tracing.h"

struct qt_request {
	const struct definitions *definitions;
	const char *root; /* searched for debug files; may be NULL */
	bool symbolic; /* takes arguments' places from DWARF, not from the ABI */
	bool for_kernel; /* leaves out what the kernel cannot probe */
	/* Optional. Hears what gets no probe, and why. A `detail` is slow to find and harmless. */
	void (*note)(void *context, const char *text);
	void *context;
	bool details;
};

/* Adds a library's probes under its real path, and returns how many of its functions have some. */
int qt_events_plan(struct uprobes *uprobes, const struct libc *libc,
		   const struct qt_request *request, struct error *err);

struct qt_event_name {
	char machine[32];
	const char *function; /* valid as long as the definitions */
};

/* Whether a probe is one of these, made by us or by Qt Creator's script. `name` may be NULL. */
bool qt_event_recognise(const struct definitions *definitions, const struct uprobe *uprobe,
			struct qt_event_name *name);

#endif
