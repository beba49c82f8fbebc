// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_STORE_RECENT_H
#define MEMPROBE_STORE_RECENT_H

/* The last values seen in one context, latest first. A value found here is stored as its rank. */

#include <stdint.h>

enum {
	RECENT_COUNT = 8
};

struct recent {
	uint32_t values[RECENT_COUNT];
};

/* RECENT_COUNT for a value that is not there. */
static inline unsigned int recent_rank(const struct recent *recent, uint32_t value)
{
	unsigned int rank = 0;

	while (rank < RECENT_COUNT && recent->values[rank] != value)
		rank++;
	return rank;
}

/* Puts the value first, giving up the one at `rank`, or the last for any greater rank. */
static inline void recent_promote(struct recent *recent, unsigned int rank, uint32_t value)
{
	for (unsigned int i = 0; i <= rank && i < RECENT_COUNT; i++) {
		uint32_t displaced = recent->values[i];

		recent->values[i] = value;
		value = displaced;
	}
}

#endif
