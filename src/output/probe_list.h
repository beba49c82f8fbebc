// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_OUTPUT_PROBE_LIST_H
#define MEMPROBE_OUTPUT_PROBE_LIST_H

/* What `list` prints. The caller checks the stream. */

#include "probe/qt_events.h"

void probe_list_print(FILE *out, const struct uprobes *uprobes);
int probe_list_print_json(FILE *out, const struct definitions *definitions,
			  const struct uprobes *uprobes, struct error *err);

#endif
