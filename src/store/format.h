// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_STORE_FORMAT_H
#define MEMPROBE_STORE_FORMAT_H

/*
 * The frame of the recording format, which memprobe-recording(5) describes in full.
 *
 * A file is a series of chunks, and a chunk a set of sections. Each section is a column of like
 * values, most of them misses of a prediction that the writer and the reader both make. That leaves
 * zstd long runs and few symbols. Predictions and zstd's window run on from chunk to chunk, so
 * frequent small chunks cost little, and a chunk can be read only after all those before it.
 */

#include "util/buffer.h"
#include "util/cursor.h"

#define FORMAT_MAGIC "\x89memprobe\r\n\x1a"

enum {
	FORMAT_MAGIC_SIZE = sizeof(FORMAT_MAGIC) - 1,
	FORMAT_VERSION = 1,
	TIME_UNIT_NS = 1000,
};

/* The numbers are part of the format. A reader skips those that it does not know. */
enum section {
	SECTION_RUN,
	SECTION_END,
	SECTION_COMMAND,
	SECTION_STRINGS,
	SECTION_MODULES,
	SECTION_HEAPS,
	SECTION_LOCATIONS,
	SECTION_OFFSETS,
	SECTION_FRAMES,
	SECTION_STACKS,
	SECTION_CALLEE_RANKS,
	SECTION_CALLEES,
	SECTION_EVENTS,
	SECTION_TIMES,
	SECTION_THREADS,
	SECTION_DETAILS,
	SECTION_STACK_RANKS,
	SECTION_STACK_INDEXES,
	SECTION_SIZES,
	SECTION_REUSES,
	SECTION_ALLOCATED,
	SECTION_DISTANCES,
	SECTION_RELEASED,
	SECTION_AGES,
	SECTION_COUNT
};

/* A chunk being built. All zeroes is empty. */
struct draft {
	struct buffer sections[SECTION_COUNT];
};

/* A chunk being read. Reading past a section's end gives 0 and sets `malformed`. */
struct chunk {
	struct cursor sections[SECTION_COUNT];
	bool malformed;
};

static inline void draft_put(struct draft *draft, enum section section, uint64_t value)
{
	struct buffer *buffer = &draft->sections[section];

	if (value < 0x80 && buffer->bytes.count < buffer->bytes.capacity)
		buffer->bytes.items[buffer->bytes.count++] = value;
	else
		buffer_varint(buffer, value);
}

/* Differences wrap around, and are stored as 0, -1, 1, -2, 2 and so on. */
static inline uint64_t zigzag(uint64_t difference)
{
	return difference << 1 ^ -(difference >> 63);
}

static inline void draft_put_signed(struct draft *draft, enum section section, uint64_t difference)
{
	draft_put(draft, section, zigzag(difference));
}

static inline bool chunk_has(const struct chunk *chunk, enum section section)
{
	return chunk->sections[section].left && !chunk->malformed;
}

static inline uint64_t chunk_get(struct chunk *chunk, enum section section)
{
	uint64_t value = 0;

	if (!cursor_varint(&chunk->sections[section], &value))
		chunk->malformed = true;
	return value;
}

static inline uint64_t chunk_get_signed(struct chunk *chunk, enum section section)
{
	uint64_t value = chunk_get(chunk, section);

	return value >> 1 ^ -(value & 1);
}

/* The value if it is below `limit`. Otherwise 0, and the chunk is malformed. */
static inline uint64_t chunk_check(struct chunk *chunk, uint64_t value, uint64_t limit)
{
	if (value < limit)
		return value;
	chunk->malformed = true;
	return 0;
}

static inline uint64_t chunk_get_below(struct chunk *chunk, enum section section, uint64_t limit)
{
	return chunk_check(chunk, chunk_get(chunk, section), limit);
}

#endif
