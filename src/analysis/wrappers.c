// SPDX-License-Identifier: GPL-2.0-only
/*
 * A function is a wrapper if it has several callers, directly or through a short chain, and either
 * is named like an allocator or has nearly everything pass through it. A hot loop is neither: it
 * may make most of the allocations, but from few of the stacks and for a single caller.
 */
#include "analysis/wrappers.h"

#include <errno.h>
#include <string.h>

#include "util/cleanup.h"

enum {
	LONGEST_WRAPPER_CHAIN = 3,
	MAX_LAYERS = 3,
	FIRST_LAYER_CALLERS = 2,
	LATER_LAYER_CALLERS = 5,
	NEARLY_ALL_PERCENT = 80,
	MOST_PERCENT = 50,
};

struct usage {
	uint64_t allocations;
	uint64_t stacks;
};

struct search {
	struct call_chain *chains;
	size_t chain_count;
	struct function_traits *functions;
	size_t function_count;
	struct usage *usage; /* scratch, by function */
};

/* Who comes next in the chains that start with some functions. */
struct successors {
	struct usage all;
	struct usage of_busiest;
	uint32_t busiest;
	size_t count;
};

static struct successors successors_of(const struct search *search, const uint32_t *prefix,
				       unsigned int length)
{
	struct successors next = { 0 };

	memset(search->usage, 0, search->function_count * sizeof(*search->usage));
	for (size_t i = 0; i < search->chain_count; i++) {
		const struct call_chain *chain = &search->chains[i];

		if (chain->depth <= length ||
		    memcmp(chain->functions, prefix, length * sizeof(*prefix)) != 0)
			continue;

		struct usage *usage = &search->usage[chain->functions[length]];

		next.count += !usage->stacks++;
		usage->allocations += chain->allocations;
		next.all.stacks++;
		next.all.allocations += chain->allocations;
		if (usage->allocations >= next.of_busiest.allocations) {
			next.of_busiest = *usage;
			next.busiest = chain->functions[length];
		}
	}
	return next;
}

static bool reaches(uint64_t part, uint64_t whole, unsigned int percent)
{
	return 100.0 * part >= (double)percent * whole;
}

/* Marks the function that nearly everything starts with, if it fans out to enough callers. */
static bool mark_funnel(const struct search *search, size_t callers_needed)
{
	uint32_t chain[LONGEST_WRAPPER_CHAIN] = { 0 };
	struct successors next = successors_of(search, chain, 0);

	if (!next.count ||
	    !reaches(next.of_busiest.allocations, next.all.allocations, NEARLY_ALL_PERCENT) ||
	    !reaches(next.of_busiest.stacks, next.all.stacks, MOST_PERCENT))
		return false;
	for (unsigned int length = 1; length <= LONGEST_WRAPPER_CHAIN; length++) {
		if (search->functions[next.busiest].is_main)
			return false;
		chain[length - 1] = next.busiest;
		next = successors_of(search, chain, length);
		if (next.count >= callers_needed + (length > 1)) {
			while (length--)
				search->functions[chain[length]].wrapper = true;
			return true;
		}
		if (next.count != 1)
			return false;
	}
	return false;
}

static int mark_by_name(const struct search *search)
{
	/* One more than the index of the first caller seen. */
	CLEANUP(free) uint32_t *callers = calloc(search->function_count, sizeof(*callers));

	if (!callers)
		return -ENOMEM;
	for (size_t i = 0; i < search->chain_count; i++) {
		const struct call_chain *chain = &search->chains[i];

		for (unsigned int level = 0; level + 1 < chain->depth; level++) {
			uint32_t function = chain->functions[level],
				 caller = chain->functions[level + 1];
			struct function_traits *traits = &search->functions[function];

			callers[function] = callers[function] ?: caller + 1;
			traits->wrapper |= traits->sounds_like_allocator &&
					   (callers[function] != caller + 1 ||
					    search->functions[caller].sounds_like_allocator);
		}
	}
	return 0;
}

/* Takes known wrappers off the chains. A static function inside one shows only as an address. */
static bool peel(const struct search *search)
{
	bool peeled = false;

	for (size_t i = 0; i < search->chain_count; i++) {
		struct call_chain *chain = &search->chains[i];

		while (chain->depth > 1) {
			struct function_traits *first = &search->functions[chain->functions[0]];

			first->wrapper |=
				first->unnamed && search->functions[chain->functions[1]].wrapper;
			if (!first->wrapper)
				break;
			memmove(chain->functions, chain->functions + 1,
				--chain->depth * sizeof(*chain->functions));
			peeled = true;
		}
	}
	return peeled;
}

int wrappers_find(struct call_chain *chains, size_t chain_count, struct function_traits *functions,
		  size_t function_count)
{
	CLEANUP(free) struct usage *usage = calloc(function_count, sizeof(*usage));
	const struct search search = { chains, chain_count, functions, function_count, usage };

	for (size_t i = 0; i < function_count; i++)
		functions[i].wrapper = false;
	if (!usage || mark_by_name(&search))
		return -ENOMEM;
	for (unsigned int layer = 0; layer < MAX_LAYERS; layer++)
		if (!mark_funnel(&search,
				 peel(&search) ? LATER_LAYER_CALLERS : FIRST_LAYER_CALLERS))
			break;
	peel(&search);
	return 0;
}
