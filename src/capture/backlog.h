// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CAPTURE_BACKLOG_H
#define MEMPROBE_CAPTURE_BACKLOG_H

/*
 * A growing queue of bytes from one writing thread to one reading thread. It takes no lock, since
 * a real-time writer must never wait for a reader that is not running.
 */

#include <stdatomic.h>

#include "util/cursor.h"

struct backlog_chunk;

struct backlog {
	struct backlog_chunk
		*oldest; /* the writer's: the chunks from here to `reading` are spare */
	struct backlog_chunk *writing;
	_Alignas(64) struct backlog_chunk *_Atomic reading;
	size_t read_offset;
	atomic_size_t *total_bytes;
};

/* `total_bytes` is shared between backlogs, and kept at roughly the bytes waiting in them all. */
int backlog_init(struct backlog *backlog, atomic_size_t *total_bytes);

/* Also accepts all zeroes. */
void backlog_fini(struct backlog *backlog);

/* Room for up to 64 KiB, which backlog_commit hands over; NULL without memory. */
uint8_t *backlog_reserve(struct backlog *backlog, size_t size);
void backlog_commit(struct backlog *backlog, size_t size);

/* Some whole commits, oldest first, or nothing if there are none. Valid until the next peek. */
struct cursor backlog_peek(struct backlog *backlog);
void backlog_consume(struct backlog *backlog, size_t size);

#endif
