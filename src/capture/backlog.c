// SPDX-License-Identifier: GPL-2.0-only
#include "capture/backlog.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "util/hash.h"
#include "util/macros.h"

enum {
	CHUNK_BYTES = 256 << 10
};

struct backlog_chunk {
	struct backlog_chunk *_Atomic next;
	atomic_size_t filled;
	_Atomic uint32_t next_spare; /* chunks are numbered from 1 */
	_Alignas(64) uint8_t bytes[CHUNK_BYTES];
};

int backlog_pool_init(struct backlog_pool *pool, size_t backlog_count, size_t bytes)
{
	size_t count = 2 * backlog_count + bytes / CHUNK_BYTES;
	size_t size = count * sizeof(struct backlog_chunk);
	void *chunks = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (chunks == MAP_FAILED)
		return -ENOMEM;
	madvise(chunks, size, MADV_DONTFORK);
	*pool = (struct backlog_pool){ .chunks = chunks, .chunk_count = count };
	return 0;
}

void backlog_pool_fini(struct backlog_pool *pool)
{
	if (pool->chunks)
		munmap(pool->chunks, pool->chunk_count * sizeof(struct backlog_chunk));
}

void backlog_pool_prefault(struct backlog_pool *pool, size_t bytes)
{
	size_t count = MIN(pool->touched_count + bytes / CHUNK_BYTES, pool->chunk_count);
	size_t page_size = sysconf(_SC_PAGESIZE);

	madvise(pool->chunks, count * sizeof(struct backlog_chunk), MADV_HUGEPAGE);
	for (size_t i = 0; i < count; i++) {
		for (size_t offset = 0; offset < CHUNK_BYTES; offset += page_size)
			*(volatile uint8_t *)&pool->chunks[i].bytes[offset] = 0;
	}
}

static uint64_t with_top(uint64_t spare, uint32_t number)
{
	return hash_pair((spare >> 32) + 1, number);
}

static void give_chunk(struct backlog_pool *pool, struct backlog_chunk *chunk)
{
	uint64_t spare = pool->spare;

	chunk->next = NULL;
	chunk->filled = 0;
	do
		chunk->next_spare = (uint32_t)spare;
	while (!atomic_compare_exchange_weak(&pool->spare, &spare,
					     with_top(spare, chunk - pool->chunks + 1)));
}

static struct backlog_chunk *take_chunk(struct backlog_pool *pool)
{
	for (uint64_t spare = pool->spare; (uint32_t)spare;) {
		struct backlog_chunk *chunk = &pool->chunks[(uint32_t)spare - 1];

		if (atomic_compare_exchange_weak(&pool->spare, &spare,
						 with_top(spare, chunk->next_spare)))
			return chunk;
	}

	size_t index = pool->touched_count++;

	return index < pool->chunk_count ? &pool->chunks[index] : NULL;
}

void backlog_init(struct backlog *backlog, struct backlog_pool *pool)
{
	struct backlog_chunk *chunk = take_chunk(pool);

	/* A read as the first touch would map a huge page of zeroes, then copied in pieces. */
	chunk->filled = 0;
	*backlog = (struct backlog){ pool, chunk, chunk, 0 };
}

uint8_t *backlog_reserve(struct backlog *backlog, size_t size)
{
	struct backlog_chunk *full = backlog->writing;
	size_t filled = atomic_load_explicit(&full->filled, memory_order_relaxed);

	if (size <= CHUNK_BYTES - filled)
		return full->bytes + filled;

	struct backlog_chunk *chunk = take_chunk(backlog->pool);

	if (!chunk)
		return NULL;
	backlog->pool->waiting_bytes += CHUNK_BYTES;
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
		struct backlog_chunk *chunk = backlog->reading;
		/* In this order: once a chunk has a successor, its own size is final. */
		struct backlog_chunk *next = chunk->next;
		size_t filled = chunk->filled;

		if (filled > backlog->read_offset || !next)
			return cursor_over(chunk->bytes + backlog->read_offset,
					   filled - backlog->read_offset);
		backlog->read_offset = 0;
		backlog->reading = next;
		give_chunk(backlog->pool, chunk);
		backlog->pool->waiting_bytes -= CHUNK_BYTES;
	}
}

void backlog_consume(struct backlog *backlog, size_t size)
{
	backlog->read_offset += size;
}
