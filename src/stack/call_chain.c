// SPDX-License-Identifier: GPL-2.0-only
#include "stack/call_chain.h"

#include <linux/perf_event.h>

#include "stack/mappings.h"

int call_chain_locate(struct address_space *space, struct cursor chain,
		      enum return_addresses returns, struct unwound *result)
{
	bool in_user_part = true;
	struct code_point point;

	result->end = UNWIND_TRUNCATED;
	result->depth = 0;
	/* One place stays free, for a function that the chain lacks. */
	for (uint64_t address;
	     result->depth < STACK_MAX_DEPTH - 1 && cursor_u64(&chain, &address);) {
		if (address >= PERF_CONTEXT_MAX)
			in_user_part = address == PERF_CONTEXT_USER;
		if (address >= PERF_CONTEXT_MAX || !in_user_part)
			continue;
		address -=
			returns == RETURNS_ALL || (returns == RETURNS_BUT_FIRST && result->depth);

		int status = address_space_point(space, address, &point);

		if (status)
			return status == -ENOENT ? 0 : status;
		result->locations[result->depth++] = point.location;
		if (point.rule->kind == FRAME_OUTERMOST) {
			result->end = UNWIND_COMPLETE;
			break;
		}
	}
	return 0;
}
