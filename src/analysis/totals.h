// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ANALYSIS_TOTALS_H
#define MEMPROBE_ANALYSIS_TOTALS_H

#include <stdint.h>

struct totals {
	uint64_t allocations;
	uint64_t frees;
	uint64_t failed;
	uint64_t temporary;
	uint64_t bytes;
	uint64_t peak_bytes;
	uint64_t unfreed_bytes;
	uint64_t unfreed_blocks;
};

#endif
