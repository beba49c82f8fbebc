// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_PROBE_FUSED_H
#define MEMPROBE_PROBE_FUSED_H

/* Builds a probe set, private or installed. */

#include "probe/probe_set.h"
#include "probe/tracing.h"

extern const char *const probe_event_names[PROBE_EVENT_KINDS];

/* An empty set that owns no events. NULL without memory. */
struct probe_set *probe_set_new(void);
DEFINE_CLEANUP(struct probe_set *, probe_set_close)

/* Copies the site's strings. Returns 0 or -ENOMEM. */
int probe_set_add_site(struct probe_set *set, const struct probe_site *site);

/*
 * Gives an empty set the plan's sites and files, and adds the probes that the kernel needs to
 * `uprobes`; they are good while the plan lives.
 */
int probe_set_describe(struct probe_set *set, const struct plan *plan, const char *group,
		       struct uprobes *uprobes, struct error *err);

/* Reads the ids and formats of those of the set's events that `uprobes` has in the group. */
int probe_set_read_events(struct probe_set *set, const char *group, const struct uprobes *uprobes,
			  struct error *err);

/* Has the set close a descriptor when it is closed. Returns 0 or -ENOMEM, and closes it then. */
int probe_set_hold(struct probe_set *set, int fd);

#endif
