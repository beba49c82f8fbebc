// SPDX-License-Identifier: GPL-2.0-only
#include "import/releases.h"

#include "util/macros.h"
#include "util/vector.h"

enum {
	/* The largest default in glibc, 16 blocks in each of 76 bins, and the cache itself. */
	MAX_CACHED_BLOCKS = 76 * 16 + 1
};

typedef VECTOR(struct event) event_list;

static struct hash_table *live_blocks(struct releases *releases, uint32_t pid)
{
	bool added;
	struct hash_table *blocks = hash_table_insert(&releases->live, pid, &added);

	if (blocks && added)
		*blocks = HASH_TABLE_OF(bool);
	return blocks;
}

static void forget_process(struct releases *releases, uint32_t pid)
{
	struct hash_table *blocks = hash_table_find(&releases->live, pid);

	if (blocks)
		hash_table_fini(blocks);
	hash_table_remove(&releases->live, pid);
}

static void drop_held(struct releases *releases, uint32_t tid)
{
	event_list *held = hash_table_find(&releases->held, tid);

	if (held)
		vector_fini(held);
	hash_table_remove(&releases->held, tid);
}

/* One whose address has been handed out again since must not release the new block. */
static int pass_held(struct releases *releases, const struct hash_table *blocks,
		     const struct event *cause, struct error *err)
{
	event_list *held = hash_table_find(&releases->held, cause->tid);
	int result = 0;

	if (!held)
		return 0;
	vector_for_each(event, held) {
		event->time_ns = cause->time_ns;
		if (!result && !hash_table_find(blocks, event->block.address))
			result = releases->next->take(releases->next, event, err);
	}
	drop_held(releases, cause->tid);
	return result;
}

static int hold(struct releases *releases, const struct hash_table *blocks,
		const struct event *event, struct error *err)
{
	event_list *held = hash_table_insert(&releases->held, event->tid, NULL);

	if (!held || vector_push(held, *event))
		return error_no_memory(err);
	return held->count > MAX_CACHED_BLOCKS ? pass_held(releases, blocks, event, err) : 0;
}

static int take_block(struct releases *releases, const struct event *event, struct error *err)
{
	struct hash_table *blocks = live_blocks(releases, event->pid);
	int result = 0;

	if (!blocks)
		return error_no_memory(err);
	if (event->kind == EVENT_ALLOCATION) {
		result = pass_held(releases, blocks, event, err);
		if (!hash_table_insert(blocks, event->block.address, NULL))
			return error_no_memory(err);
	} else if (!hash_table_remove(blocks, event->block.address) && event->tid != event->pid &&
		   !event->block.flags) {
		return hold(releases, blocks, event, err);
	}
	return result ?: releases->next->take(releases->next, event, err);
}

static int take(struct sink *sink, const struct event *event, struct error *err)
{
	struct releases *releases = container_of(sink, struct releases, sink);

	if (event->kind == EVENT_ALLOCATION || event->kind == EVENT_RELEASE)
		return take_block(releases, event, err);
	if (event->kind == EVENT_THREAD_EXIT)
		drop_held(releases, event->tid);
	if (event->kind == EVENT_PROCESS_EXEC || event->kind == EVENT_PROCESS_EXIT)
		forget_process(releases, event->pid);
	return releases->next->take(releases->next, event, err);
}

void releases_init(struct releases *releases, struct sink *next)
{
	*releases = (struct releases){ .sink.take = take,
				       .next = next,
				       .live = HASH_TABLE_OF(struct hash_table),
				       .held = HASH_TABLE_OF(event_list) };
}

void releases_fini(struct releases *releases)
{
	hash_table_for_each(struct hash_table, blocks, &releases->live)
		hash_table_fini(blocks);
	hash_table_for_each(event_list, held, &releases->held)
		vector_fini(held);
	hash_table_fini(&releases->live);
	hash_table_fini(&releases->held);
}
