// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_EVENT_EMITTER_H
#define MEMPROBE_EVENT_EMITTER_H

/* A source's end of the seam: stamps events with a time that never runs backwards. */

#include "event/catalog.h"
#include "event/event.h"

struct emitter {
	struct catalog *catalog;
	struct sink *sink;
	uint64_t now_ns;
};

static inline void emitter_advance(struct emitter *emitter, uint64_t time_ns)
{
	if (time_ns > emitter->now_ns)
		emitter->now_ns = time_ns;
}

static inline int emit(struct emitter *emitter, struct event event, struct error *err)
{
	event.time_ns = emitter->now_ns;
	return emitter->sink->take(emitter->sink, &event, err);
}

/* A warning is given once, however often its cause recurs. */
int emit_warning(struct emitter *emitter, bool incomplete, struct error *err, const char *format,
		 ...) PRINTF_LIKE(4);

#endif
