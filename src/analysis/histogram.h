// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ANALYSIS_HISTOGRAM_H
#define MEMPROBE_ANALYSIS_HISTOGRAM_H

/* Counts by powers of two. Bin 0 holds 0 and 1; bin N holds what is above 2^(N-1), up to 2^N. */

#include <stdint.h>

enum {
	HISTOGRAM_BINS = 65
};

struct histogram {
	struct histogram_bin {
		uint64_t blocks;
		uint64_t bytes;
	} bins[HISTOGRAM_BINS];
};

static inline unsigned int histogram_bin_of(uint64_t value)
{
	return value > 1 ? 64 - __builtin_clzll(value - 1) : 0;
}

/* The greatest value that the bin holds. */
static inline uint64_t histogram_limit(unsigned int bin)
{
	return bin < 64 ? UINT64_C(1) << bin : UINT64_MAX;
}

static inline void histogram_add(struct histogram *histogram, uint64_t value, uint64_t bytes)
{
	struct histogram_bin *bin = &histogram->bins[histogram_bin_of(value)];

	bin->blocks++;
	bin->bytes += bytes;
}

#endif
