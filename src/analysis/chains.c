// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/chains.h"

#include "util/hash.h"
#include "util/macros.h"

enum {
	FEWEST_STEPS_PER_BUFFER = 3
};

/* A thread's latest call. */
struct call {
	enum {
		CALL_OTHER,
		CALL_ALLOCATED,
		CALL_RESIZING,
	} kind;
	bool grown_before;
	uint32_t stack;
	uint64_t address;
	uint64_t size;
};

struct chains {
	struct observer observer;
	VECTOR(struct call) calls; /* by thread */
	VECTOR(struct chain) sites; /* by stack */
	struct hash_table grown; /* the live blocks that came of a step */
};

static uint64_t block_key(uint32_t process, uint64_t address)
{
	return address ^ hash_mix(process);
}

static int add_step(struct chains *chains, uint32_t process, const struct call *smaller,
		    const struct call *larger)
{
	if ((larger->stack >= chains->sites.count &&
	     vector_resize(&chains->sites, (size_t)larger->stack + 1)) ||
	    !hash_table_insert(&chains->grown, block_key(process, larger->address), NULL))
		return -ENOMEM;

	struct chain *chain = &chains->sites.items[larger->stack];

	chain->stack = larger->stack;
	chain->steps++;
	chain->buffers += !smaller->grown_before;
	chain->outgrown_bytes += smaller->size;
	chain->largest = MAX(chain->largest, larger->size);
	return 0;
}

static int follow(struct chains *chains, const struct change *change, struct call *latest)
{
	struct call before = *latest;

	*latest = (struct call){ .stack = change->stack,
				 .address = change->address,
				 .size = change->size };
	if (change->kind == CHANGE_ALLOCATED) {
		latest->kind = change->resized ? CALL_OTHER : CALL_ALLOCATED;
		if (change->resized && before.kind == CALL_RESIZING && before.size < change->size)
			return add_step(chains, change->process, &before, latest);
		return 0;
	}
	/* Most blocks come from sites that never grew one, and need no look-up. */
	if (change->stack < chains->sites.count && chains->sites.items[change->stack].steps)
		latest->grown_before = hash_table_remove(
			&chains->grown, block_key(change->process, change->address));
	if (change->kind != CHANGE_FREED)
		return 0;
	if (change->resized)
		latest->kind = CALL_RESIZING;
	else if (before.kind == CALL_ALLOCATED && before.stack == change->stack &&
		 before.size > change->size && before.size / 3 <= change->size)
		return add_step(chains, change->process, latest, &before);
	return 0;
}

static int notice(struct observer *observer, const struct change *change, struct error *err)
{
	struct chains *chains = container_of(observer, struct chains, observer);

	if ((change->caller >= chains->calls.count &&
	     vector_resize(&chains->calls, (size_t)change->caller + 1)) ||
	    follow(chains, change, &chains->calls.items[change->caller]))
		return error_no_memory(err);
	return 0;
}

struct chains *chains_new(struct replay *replay)
{
	struct chains *chains = calloc(1, sizeof(*chains));

	if (!chains)
		return NULL;
	chains->observer.notice = notice;
	chains->grown = HASH_TABLE_OF(bool);
	replay_observe(replay, &chains->observer);
	return chains;
}

void chains_free(struct chains *chains)
{
	if (!chains)
		return;
	vector_fini(&chains->calls);
	vector_fini(&chains->sites);
	hash_table_fini(&chains->grown);
	free(chains);
}

static int compare_chains(const void *left, const void *right)
{
	const struct chain *a = left, *b = right;

	return COMPARE(b->steps, a->steps) ?: COMPARE(a->stack, b->stack);
}

static void merge(const struct chains *chains, struct chain *sum, const struct chain *part)
{
	if (!sum->steps || part->steps > chains->sites.items[sum->stack].steps)
		sum->stack = part->stack;
	sum->steps += part->steps;
	sum->buffers += part->buffers;
	sum->outgrown_bytes += part->outgrown_bytes;
	sum->largest = MAX(sum->largest, part->largest);
}

int chains_rank(const struct chains *chains, const struct naming *naming, struct chain_list *list)
{
	CLEANUP(hash_table_fini) struct hash_table sums = HASH_TABLE_OF(struct chain);
	uint64_t key;

	vector_for_each(site, &chains->sites) {
		if (!site->steps)
			continue;

		struct chain *sum = naming_site_key(naming, site->stack, false, &key)
					    ? NULL
					    : hash_table_insert(&sums, key, NULL);

		if (!sum)
			return -ENOMEM;
		merge(chains, sum, site);
	}
	hash_table_for_each(struct chain, sum, &sums) {
		/* They may all have taken their first step somewhere else. */
		sum->buffers = MAX(sum->buffers, 1);
		if (sum->steps / sum->buffers >= FEWEST_STEPS_PER_BUFFER && vector_push(list, *sum))
			return -ENOMEM;
	}
	vector_sort(list, compare_chains);
	return 0;
}
