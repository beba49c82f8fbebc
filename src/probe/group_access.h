// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_PROBE_GROUP_ACCESS_H
#define MEMPROBE_PROBE_GROUP_ACCESS_H

/* Lets one group read the few files of tracefs that stock perf needs for some events. */

#include <sys/types.h>

#include "probe/tracing.h"

#define GROUP_NONE ((gid_t)-1)

/* The group that has access now, or GROUP_NONE. */
gid_t group_access_holder(void);

/* Takes it from any other group first. */
int group_access_open(gid_t group, const struct uprobes *events, struct error *err);

/* Puts back the groups and modes that the files had. */
int group_access_close(struct error *err);

#endif
