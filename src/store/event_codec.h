// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_STORE_EVENT_CODEC_H
#define MEMPROBE_STORE_EVENT_CODEC_H

/* Puts events into sections, and yields them again. */

#include "event/catalog.h"
#include "store/event_model.h"
#include "store/format.h"

enum {
	ADDRESS_HASH_BITS = 17,
	CHUNK_EVENTS = 1 << 15, /* where writers end a chunk */
};

/* All zeroes but for model.time_ns is the start. */
struct event_encoder {
	struct event_model model;
	uint16_t slots[1 << ADDRESS_HASH_BITS]; /* where in the window an address may be */
};

/* The time is rounded down to a whole number of TIME_UNIT_NS since the start. */
void event_encode(struct event_encoder *encoder, const struct event *event, struct draft *draft);

static inline size_t draft_event_count(const struct draft *draft)
{
	return draft->sections[SECTION_EVENTS].bytes.count;
}

/*
 * Feeds the chunk's events to the sink and returns its error, if any. Stops with chunk->malformed
 * set, and returns 0, before an event that is wrong.
 */
int events_decode(struct event_model *model, const struct catalog *catalog, struct chunk *chunk,
		  struct sink *sink, struct error *err);

#endif
