// SPDX-License-Identifier: GPL-2.0-only
#include "capture/nesting.h"

#include <string.h>

#include "util/macros.h"

/* Whether the inner stack, from this frame outwards, is the outer call's callers. */
static bool callers_start_at(struct stack outer, const struct unwound *inner, size_t frame)
{
	size_t callers = outer.depth - 1, rest = inner->depth - frame;

	if (!callers || (rest < callers && inner->end == UNWIND_COMPLETE) ||
	    (rest > callers && !outer.truncated))
		return false;
	return !memcmp(&inner->locations[frame], &outer.locations[1],
		       MIN(callers, rest) * sizeof(uint32_t));
}

enum nesting nesting_of(const struct catalog *catalog, struct stack outer,
			const struct unwound *inner)
{
	const struct location *locations = catalog->locations.items;
	enum nesting nesting = NESTING_DIRECT;

	if (!outer.depth)
		return NESTING_DIRECT;
	for (size_t frame = 1; frame < inner->depth; frame++) {
		if (callers_start_at(outer, inner, frame))
			return nesting;
		if (locations[inner->locations[frame]].module !=
		    locations[outer.locations[0]].module)
			nesting = NESTING_CALLBACK;
	}
	if (inner->end == UNWIND_UNKNOWN_CODE)
		return nesting;
	/* An allocator without unwind tables cuts the stack while still inside itself. */
	return inner->end == UNWIND_TRUNCATED && nesting == NESTING_DIRECT ? nesting : NESTING_NONE;
}

void nesting_complete(struct stack outer, struct unwound *inner)
{
	if (inner->end != UNWIND_UNKNOWN_CODE || !outer.depth)
		return;

	size_t callers = MIN(outer.depth - 1, STACK_MAX_DEPTH - inner->depth);

	memcpy(&inner->locations[inner->depth], &outer.locations[1], callers * sizeof(uint32_t));
	inner->depth += callers;
	inner->end =
		outer.truncated || callers < outer.depth - 1 ? UNWIND_TRUNCATED : UNWIND_COMPLETE;
}
