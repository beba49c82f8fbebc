// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CAPTURE_BACKLOG_H
#define MEMPROBE_CAPTURE_BACKLOG_H

/*
 * A growing queue of bytes from one writing thread to one reading thread. It takes no lock and
 * calls no allocator, since a ring overflows within milliseconds if its drainer waits for either.
 */

#include <stdatomic.h>

#include "util/cursor.h"

struct backlog_chunk;

/* The memory that all backlogs share. It is reserved at once, and touched as it is needed. */
struct backlog_pool {
	struct backlog_chunk *chunks;
	size_t chunk_count;
	atomic_size_t touched_count;
	_Atomic uint64_t spare; /* a stack: the top chunk's number, under a count of changes */
	atomic_size_t waiting_bytes; /* roughly, in all the backlogs */
};

struct backlog {
	struct backlog_pool *pool;
	struct backlog_chunk *writing;
	_Alignas(64) struct backlog_chunk *reading;
	size_t read_offset;
};

/* Makes room for that many backlogs, with `bytes` waiting in them. Returns 0 or -ENOMEM. */
int backlog_pool_init(struct backlog_pool *pool, size_t backlog_count, size_t bytes);

/* Ends its backlogs too. Also accepts all zeroes. */
void backlog_pool_fini(struct backlog_pool *pool);

/* Takes now the page faults of its first `bytes` of waiting records. Before any is written. */
void backlog_pool_prefault(struct backlog_pool *pool, size_t bytes);

void backlog_init(struct backlog *backlog, struct backlog_pool *pool);

/* Room for up to 64 KiB, which backlog_commit hands over; NULL once the pool is used up. */
uint8_t *backlog_reserve(struct backlog *backlog, size_t size);
void backlog_commit(struct backlog *backlog, size_t size);

/* Some whole commits, oldest first, or nothing if there are none. Valid until the next peek. */
struct cursor backlog_peek(struct backlog *backlog);
void backlog_consume(struct backlog *backlog, size_t size);

#endif
