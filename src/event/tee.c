// SPDX-License-Identifier: GPL-2.0-only
#include "event/tee.h"

#include "util/macros.h"

static int tee_take(struct sink *sink, const struct event *event, struct error *err)
{
	struct tee *tee = container_of(sink, struct tee, sink);

	return tee->first->take(tee->first, event, err)
		       ?: tee->second->take(tee->second, event, err);
}

static int tee_tick(struct sink *sink, uint64_t time_ns, struct error *err)
{
	struct tee *tee = container_of(sink, struct tee, sink);

	return sink_tick(tee->first, time_ns, err) ?: sink_tick(tee->second, time_ns, err);
}

struct sink *tee_init(struct tee *tee, struct sink *first, struct sink *second)
{
	*tee = (struct tee){ { tee_take, tee_tick }, first, second };
	return &tee->sink;
}
