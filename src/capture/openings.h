// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CAPTURE_OPENINGS_H
#define MEMPROBE_CAPTURE_OPENINGS_H

/* The descriptors of the taps, from their opening until their last sample has been merged. */

#include <linux/perf_event.h>

#include "util/hash_table.h"
#include "util/vector.h"

#define NO_TAP UINT32_MAX

enum opening_state {
	OPENING_WANTED,
	OPENING_UNWANTED, /* a variant, to be replaced by the tap's next reopening */
	OPENING_REPLACED,
	OPENING_CLOSED,
};

struct opening {
	int fd;
	uint64_t id;
	uint32_t tap;
	uint32_t variant_tid; /* 0 unless it is a variant for one thread */
	bool makes_samples; /* one for each hit, and its count has yet to be taken */
	enum opening_state state;
};

struct openings {
	VECTOR(struct opening) list;
	struct hash_table tap_of_id; /* uint32_t */
	uint64_t counted_samples; /* by the kernel, on the descriptors stopped so far */
};

#define OPENINGS_EMPTY ((struct openings){ .tap_of_id = HASH_TABLE_OF(uint32_t) })

void openings_fini(struct openings *openings);

/* `model` gives the tap and its use. Returns the descriptor, which is kept, or a negative errno. */
int openings_add(struct openings *openings, struct opening model, struct perf_event_attr *attr,
		 int target, int cpu, unsigned long flags);

/* The tap that an id belongs to, or NO_TAP. */
uint32_t openings_tap_of(const struct openings *openings, uint64_t id);

void openings_switch(struct openings *openings, uint32_t tap, bool on);
void openings_disable(struct openings *openings);

/* Closes those in the given state. Their ids stay known until openings_forget_closed. */
void openings_close(struct openings *openings, enum opening_state state);
void openings_forget_closed(struct openings *openings);

#endif
