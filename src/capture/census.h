// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CAPTURE_CENSUS_H
#define MEMPROBE_CAPTURE_CENSUS_H

/* What only polling shows: each process's resident size, and exits whose records were lost. */

#include "capture/procfs.h"
#include "capture/tasks.h"

/* All zeroes is ready. */
struct census {
	uint64_t next_ns;
	pid_list vanished;
	uint64_t vanished_ns;
};

void census_fini(struct census *census);

/* Call it often: it keeps its own pace. */
int census_take(struct census *census, struct tasks *tasks, struct error *err);

#endif
