// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CAPTURE_CANDIDATES_H
#define MEMPROBE_CAPTURE_CANDIDATES_H

/*
 * When the whole machine is watched, a new program stays out of the recording until it maps a
 * probed allocator. Until then, what it maps is kept here. All zeroes is empty.
 */

#include "capture/kernel_record.h"
#include "util/hash_table.h"
#include "util/vector.h"

struct candidate {
	char name[16];
	VECTOR(struct mapping_record) mappings; /* with paths of their own */
};

struct candidates {
	struct hash_table by_pid;
};

void candidates_fini(struct candidates *candidates);

/* These two return 0 or -ENOMEM. A mapping of a process that is no candidate is passed over. */
int candidates_add(struct candidates *candidates, const struct name_record *exec);
int candidates_map(struct candidates *candidates, const struct mapping_record *mapping);

const struct candidate *candidates_find(const struct candidates *candidates, uint32_t pid);
void candidates_remove(struct candidates *candidates, uint32_t pid);

#endif
