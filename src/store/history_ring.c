// SPDX-License-Identifier: GPL-2.0-only
/*
 * Events are encoded as for a file and queued as chunks. The oldest chunk leaves through a decoder
 * into a checkpoint, so that decoder's model and the checkpoint always stand at the queue's start.
 * Each chunk is compressed alone, because a model can be copied and a zstd stream cannot.
 */
#include "store/history_ring.h"

#include <sys/queue.h>

#include "store/chunk.h"
#include "store/event_codec.h"
#include "store/excerpt.h"
#include "util/macros.h"

enum {
	/* An event takes a few bytes, so a small ring still leaves in steps of about a tenth. */
	RING_BYTES_PER_CHUNK_EVENT = 32,
	CHUNK_MIN_EVENTS = 64,
};

struct segment {
	STAILQ_ENTRY(segment) link;
	size_t size;
	uint8_t chunk[];
};

struct history_ring {
	struct sink sink;
	const struct catalog *catalog;
	uint64_t limit;
	size_t chunk_events;
	bool started;
	uint64_t now_ns;

	struct event_encoder encoder;
	struct draft draft;
	struct packer packer;
	struct buffer packed;

	STAILQ_HEAD(, segment) segments;
	uint64_t size;

	struct unpacker unpacker;
	struct event_model oldest;
	struct checkpoint *checkpoint;
};

static int play(struct history_ring *ring, const struct segment *segment, struct event_model *model,
		struct sink *sink, struct error *err)
{
	struct chunk chunk;

	unpacker_restart(&ring->unpacker);

	int result = unpacker_unpack(&ring->unpacker, cursor_over(segment->chunk, segment->size),
				     &chunk);

	if (!result) {
		result = events_decode(model, ring->catalog, &chunk, sink, err);
		if (!chunk.malformed)
			return result;
	}
	return error_set(err, result ?: EBADMSG, "cannot read back the history kept for --ring");
}

static int drop_oldest(struct history_ring *ring, struct error *err)
{
	CLEANUP(free) struct segment *segment = STAILQ_FIRST(&ring->segments);

	STAILQ_REMOVE_HEAD(&ring->segments, link);
	ring->size -= segment->size;
	return play(ring, segment, &ring->oldest, checkpoint_sink(ring->checkpoint), err);
}

static int queue_draft(struct history_ring *ring, struct error *err)
{
	ring->packed.bytes.count = 0;
	packer_restart(&ring->packer);
	if (packer_pack(&ring->packer, &ring->draft, &ring->packed))
		return error_no_memory(err);

	size_t size = ring->packed.bytes.count;
	struct segment *segment = malloc(sizeof(*segment) + size);
	int result = 0;

	if (!segment)
		return error_no_memory(err);
	segment->size = size;
	memcpy(segment->chunk, ring->packed.bytes.items, size);
	STAILQ_INSERT_TAIL(&ring->segments, segment, link);
	ring->size += size;
	while (!result && ring->size > ring->limit)
		result = drop_oldest(ring, err);
	return result;
}

/* The source sets its start only just before its first event. */
static void reach(struct history_ring *ring, uint64_t time_ns)
{
	if (!ring->started)
		ring->encoder.model.time_ns = ring->oldest.time_ns = ring->catalog->run.start_ns;
	ring->started = true;
	ring->now_ns = MAX(ring->now_ns, time_ns);
}

static int take(struct sink *sink, const struct event *event, struct error *err)
{
	struct history_ring *ring = container_of(sink, struct history_ring, sink);

	reach(ring, event->time_ns);
	event_encode(&ring->encoder, event, &ring->draft);
	return draft_event_count(&ring->draft) < ring->chunk_events ? 0 : queue_draft(ring, err);
}

static int tick(struct sink *sink, uint64_t time_ns, struct error *err)
{
	(void)err;
	reach(container_of(sink, struct history_ring, sink), time_ns);
	return 0;
}

struct history_ring *history_ring_new(const struct catalog *catalog, uint64_t size)
{
	CLEANUP(history_ring_free) struct history_ring *ring = calloc(1, sizeof(*ring));

	if (!ring)
		return NULL;
	ring->sink = (struct sink){ take, tick };
	ring->catalog = catalog;
	ring->limit = size;
	ring->chunk_events =
		MIN(CHUNK_MIN_EVENTS + size / RING_BYTES_PER_CHUNK_EVENT, CHUNK_EVENTS);
	STAILQ_INIT(&ring->segments);
	ring->checkpoint = checkpoint_new(catalog);
	return ring->checkpoint ? TAKE(ring) : NULL;
}

void history_ring_free(struct history_ring *ring)
{
	if (!ring)
		return;
	for (struct segment *segment = STAILQ_FIRST(&ring->segments), *next; segment;
	     segment = next) {
		next = STAILQ_NEXT(segment, link);
		free(segment);
	}
	draft_fini(&ring->draft);
	packer_fini(&ring->packer);
	buffer_fini(&ring->packed);
	unpacker_fini(&ring->unpacker);
	checkpoint_free(ring->checkpoint);
	free(ring);
}

struct sink *history_ring_sink(struct history_ring *ring)
{
	return &ring->sink;
}

static int play_all(struct history_ring *ring, struct sink *sink, struct error *err)
{
	CLEANUP(free) struct event_model *model = malloc(sizeof(*model));
	int result = 0;

	if (!model)
		return error_no_memory(err);
	*model = ring->oldest;
	for (const struct segment *segment = STAILQ_FIRST(&ring->segments); segment && !result;
	     segment = STAILQ_NEXT(segment, link))
		result = play(ring, segment, model, sink, err);
	return result;
}

int history_ring_write(struct history_ring *ring, int fd, const char *name, struct error *err)
{
	CLEANUP(excerpt_free) struct excerpt *excerpt = excerpt_new(fd, name, ring->catalog);

	if (!excerpt)
		return error_no_memory(err);
	reach(ring, ring->catalog->run.end_ns);

	int result = draft_event_count(&ring->draft) ? queue_draft(ring, err) : 0;

	if (!result)
		result = excerpt_start(excerpt, ring->checkpoint, ring->oldest.time_ns, err);
	if (!result)
		result = play_all(ring, excerpt_sink(excerpt), err);
	return result ?: excerpt_finish(excerpt, ring->now_ns, err);
}
