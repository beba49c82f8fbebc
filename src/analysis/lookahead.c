// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/lookahead.h"

#include "analysis/replay_state.h"
#include "util/macros.h"

enum {
	BLOCKS_THAT_STAY_CACHED = 8192
};

static int pass_oldest(struct lookahead *lookahead, struct error *err)
{
	const struct event *event = &lookahead->held[lookahead->passed++ % LOOKAHEAD_EVENTS];

	return lookahead->next->take(lookahead->next, event, err);
}

/* Guesses that the event is of the same process as the latest one; a wrong guess does no harm. */
static void prefetch(const struct replay *replay, const struct event *event)
{
	if (!replay->latest_thread ||
	    (event->kind != EVENT_ALLOCATION && event->kind != EVENT_RELEASE))
		return;

	const struct process *process = &replay->processes.items[replay->latest_thread->process];

	hash_table_prefetch(&process->blocks.by_address, event->block.address);
}

static int take(struct sink *sink, const struct event *event, struct error *err)
{
	struct lookahead *lookahead = container_of(sink, struct lookahead, sink);

	if (!lookahead->taken && lookahead->replay->overview.live_blocks < BLOCKS_THAT_STAY_CACHED)
		return lookahead->next->take(lookahead->next, event, err);
	prefetch(lookahead->replay, event);
	lookahead->held[lookahead->taken++ % LOOKAHEAD_EVENTS] = *event;
	return lookahead->taken - lookahead->passed == LOOKAHEAD_EVENTS
		       ? pass_oldest(lookahead, err)
		       : 0;
}

struct sink *lookahead_init(struct lookahead *lookahead, const struct replay *replay,
			    struct sink *next)
{
	*lookahead = (struct lookahead){ .sink.take = take, .replay = replay, .next = next };
	return &lookahead->sink;
}

int lookahead_flush(struct lookahead *lookahead, struct error *err)
{
	int result = 0;

	while (result >= 0 && lookahead->passed < lookahead->taken)
		result = pass_oldest(lookahead, err);
	return result;
}
