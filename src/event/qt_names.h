// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_EVENT_QT_NAMES_H
#define MEMPROBE_EVENT_QT_NAMES_H

/* Qt Creator takes the events whose names start with this for an allocator's. */
#define QT_EVENT_PREFIX "perfprofiler_"

/* Where its script puts them. */
#define QT_GROUP "probe_libc"

#endif
