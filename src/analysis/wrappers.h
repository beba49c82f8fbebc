// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ANALYSIS_WRAPPERS_H
#define MEMPROBE_ANALYSIS_WRAPPERS_H

/* Finds the functions that only pass allocations on, and so say nothing about who wanted them. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	CALL_CHAIN_DEPTH = 10
};

/* The inner end of one site's stack, with recursion left out. */
struct call_chain {
	uint64_t allocations;
	uint32_t functions[CALL_CHAIN_DEPTH]; /* indexes, innermost first */
	unsigned int depth;
};

struct function_traits {
	bool sounds_like_allocator;
	bool unnamed;
	bool is_main;
	bool wrapper; /* the result */
};

/* Uses the chains up. Returns 0 or -ENOMEM. */
int wrappers_find(struct call_chain *chains, size_t chain_count, struct function_traits *functions,
		  size_t function_count);

#endif
