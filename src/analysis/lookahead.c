// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/lookahead.h"

#include "util/macros.h"

enum {
	BLOCKS_THAT_STAY_CACHED = 8192
};

static int pass_oldest(struct lookahead *lookahead, struct error *err)
{
	const struct event *event = &lookahead->held[lookahead->passed++ % LOOKAHEAD_EVENTS];

	return lookahead->next->take(lookahead->next, event, err);
}

static int take(struct sink *sink, const struct event *event, struct error *err)
{
	struct lookahead *lookahead = container_of(sink, struct lookahead, sink);

	if (!lookahead->taken && lookahead->overview->live_blocks < BLOCKS_THAT_STAY_CACHED)
		return lookahead->next->take(lookahead->next, event, err);
	replay_prefetch(lookahead->replay, event);
	lookahead->held[lookahead->taken++ % LOOKAHEAD_EVENTS] = *event;
	return lookahead->taken - lookahead->passed == LOOKAHEAD_EVENTS
		       ? pass_oldest(lookahead, err)
		       : 0;
}

struct sink *lookahead_init(struct lookahead *lookahead, const struct replay *replay,
			    struct sink *next)
{
	*lookahead = (struct lookahead){ .sink.take = take,
					 .replay = replay,
					 .overview = replay_overview(replay),
					 .next = next };
	return &lookahead->sink;
}

int lookahead_flush(struct lookahead *lookahead, struct error *err)
{
	int result = 0;

	while (result >= 0 && lookahead->passed < lookahead->taken)
		result = pass_oldest(lookahead, err);
	return result;
}
