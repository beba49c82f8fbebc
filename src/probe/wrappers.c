// SPDX-License-Identifier: GPL-2.0-only
#include "probe/wrappers.h"

#include "util/macros.h"
#include "util/text.h"

enum {
	MAX_DEPTH = 4,
	MAX_FUNCTIONS = 200,
};

struct visit {
	uint64_t address;
	unsigned int depth;
};

struct search {
	struct binary *binary;
	const struct words *names;
	VECTOR(uint64_t) targets; /* the named functions that this file defines */
	VECTOR(struct visit) queue;
};

static void cleanup_search(struct search *search)
{
	vector_fini(&search->targets);
	vector_fini(&search->queue);
}

static bool is_target(const struct search *search, const struct code_link *link)
{
	vector_for_each(name, &search->names->list) {
		if (link->name && strcmp(link->name, *name) == 0)
			return true;
	}
	vector_for_each(target, &search->targets) {
		if (*target == link->address)
			return true;
	}
	return false;
}

/* In a static program these lead to malloc too: for an exception's memory, or a message's. */
static bool handles_failure(const struct search *search, uint64_t address)
{
	static const char *const prefixes[] = { "__cxa_",	   "_Unwind_", "_ZSt",
						"_ZNSt",	   "abort",    "__assert_fail",
						"__stack_chk_fail" };

	vector_for_each(symbol, &search->binary->symbols.list) {
		for (size_t i = 0; symbol->address == address && i < ARRAY_SIZE(prefixes); i++) {
			if (text_starts_with(symbol->name, prefixes[i]))
				return true;
		}
	}
	return false;
}

static int enqueue(struct search *search, uint64_t address, unsigned int depth)
{
	vector_for_each(known, &search->queue) {
		if (known->address == address)
			return 0;
	}
	if (!address || depth > MAX_DEPTH || search->queue.count >= MAX_FUNCTIONS ||
	    handles_failure(search, address))
		return 0;
	return vector_push(&search->queue, (struct visit){ address, depth });
}

static bool calls_target(struct search *search, struct visit visit)
{
	CLEANUP(flow_callees_fini) struct flow_callees callees = { 0 };

	if (flow_find_callees(&search->binary->listing.reader, visit.address, &callees))
		return true;
	vector_for_each(link, &callees.links) {
		if (is_target(search, link) || enqueue(search, link->address, visit.depth + 1))
			return true;
	}
	return false;
}

bool function_may_reach(struct binary *binary, uint64_t function, const struct words *names)
{
	CLEANUP(search) struct search search = { .binary = binary, .names = names };

	vector_for_each(name, &names->list) {
		vector_for_each(symbol, &binary->symbols.list) {
			if (symbol_is_named(symbol, *name) &&
			    vector_push(&search.targets, symbol->address))
				return true;
		}
	}
	if (vector_push(&search.queue, (struct visit){ function, 0 }))
		return true;
	for (size_t i = 0; i < search.queue.count; i++) {
		if (calls_target(&search, search.queue.items[i]))
			return true;
	}
	return false;
}
