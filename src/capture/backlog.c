// SPDX-License-Identifier: GPL-2.0-only
#include "capture/backlog.h"

#include <errno.h>
#include <stdlib.h>

enum {
	CHUNK_BYTES = 256 << 10,
	MAX_SPARE_CHUNKS = 32,
};

struct backlog_chunk {
	struct backlog_chunk *_Atomic next;
	atomic_size_t filled;
	size_t serial;
	_Alignas(64) uint8_t bytes[CHUNK_BYTES];
};

static struct backlog_chunk *chunk_new(void)
{
	return aligned_alloc(_Alignof(struct backlog_chunk), sizeof(struct backlog_chunk));
}

static void chunk_reset(struct backlog_chunk *chunk, size_t serial)
{
	atomic_store_explicit(&chunk->next, NULL, memory_order_relaxed);
	atomic_store_explicit(&chunk->filled, 0, memory_order_relaxed);
	chunk->serial = serial;
}

int backlog_init(struct backlog *backlog, atomic_size_t *total_bytes)
{
	struct backlog_chunk *chunk = chunk_new();

	if (!chunk)
		return -ENOMEM;
	chunk_reset(chunk, 0);
	*backlog = (struct backlog){ chunk, chunk, chunk, 0, total_bytes };
	return 0;
}

static struct backlog_chunk *take_oldest(struct backlog *backlog)
{
	struct backlog_chunk *chunk = backlog->oldest;

	backlog->oldest = chunk->next;
	return chunk;
}

void backlog_fini(struct backlog *backlog)
{
	while (backlog->oldest)
		free(take_oldest(backlog));
}

uint8_t *backlog_reserve(struct backlog *backlog, size_t size)
{
	struct backlog_chunk *full = backlog->writing;
	size_t filled = atomic_load_explicit(&full->filled, memory_order_relaxed);

	if (size <= CHUNK_BYTES - filled)
		return full->bytes + filled;

	const struct backlog_chunk *reading = backlog->reading;

	if (reading->serial - backlog->oldest->serial > MAX_SPARE_CHUNKS)
		free(take_oldest(backlog));

	struct backlog_chunk *chunk =
		backlog->oldest == reading ? chunk_new() : take_oldest(backlog);

	if (!chunk)
		return NULL;
	chunk_reset(chunk, full->serial + 1);
	*backlog->total_bytes += CHUNK_BYTES;
	backlog->writing = chunk;
	full->next = chunk;
	return chunk->bytes;
}

void backlog_commit(struct backlog *backlog, size_t size)
{
	atomic_size_t *filled = &backlog->writing->filled;

	atomic_store_explicit(filled, atomic_load_explicit(filled, memory_order_relaxed) + size,
			      memory_order_release);
}

struct cursor backlog_peek(struct backlog *backlog)
{
	for (;;) {
		struct backlog_chunk *chunk =
			atomic_load_explicit(&backlog->reading, memory_order_relaxed);
		/* In this order: once a chunk has a successor, its own size is final. */
		struct backlog_chunk *next = chunk->next;
		size_t filled = chunk->filled;

		if (filled > backlog->read_offset || !next)
			return cursor_over(chunk->bytes + backlog->read_offset,
					   filled - backlog->read_offset);
		backlog->read_offset = 0;
		backlog->reading = next;
		*backlog->total_bytes -= CHUNK_BYTES;
	}
}

void backlog_consume(struct backlog *backlog, size_t size)
{
	backlog->read_offset += size;
}
