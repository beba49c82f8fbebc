// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_EVENT_EVENT_H
#define MEMPROBE_EVENT_EVENT_H

/*
 * The seam between sources (live capture, a recording, an import) and sinks (a recording, the heap
 * replay, an export). A source yields events in time order. They refer by index to a catalog, and
 * the source adds an entry there before the first event that needs it. Recordings store the numbers
 * of these enums, so only ever append to them.
 */

#include <stdbool.h>
#include <stdint.h>

#include "util/error.h"

enum event_kind {
	EVENT_ALLOCATION, /* block */
	EVENT_RELEASE, /* block: address, heap and flags; size too in a heap of ranges */
	EVENT_FAILURE, /* block: heap. An allocating call that returned nothing */
	EVENT_PROCESS_START, /* task. Precedes the process's other events; a pid may come again */
	EVENT_PROCESS_EXEC, /* task: name. Discards the process's blocks and mappings */
	EVENT_PROCESS_EXIT, /* its last thread has ended */
	EVENT_THREAD_NAME, /* task: name. Also announces a new thread */
	EVENT_THREAD_EXIT,
	EVENT_MAPPING, /* mapping. Executable code, replacing what it overlaps */
	EVENT_RESIDENT, /* amount: the process's resident bytes */
	EVENT_SWITCH, /* thread_state */
	EVENT_LOSS, /* amount: events that never reached the source */
	EVENT_WARNING, /* warning */
	EVENT_KINDS
};

enum block_flag {
	/*
	 * One half of a realloc. The release comes first; other threads' events may come between.
	 */
	BLOCK_RESIZED = 1 << 0,
	/* Allocated before this recording's first moment: live, but not a new allocation. */
	BLOCK_CARRIED = 1 << 1,
};

enum process_origin {
	PROCESS_LAUNCHED, /* seen from its start, with an empty heap */
	PROCESS_FORKED, /* holds a copy of its parent's blocks and mappings */
	PROCESS_ATTACHED, /* may hold blocks that were never seen */
};

enum thread_state {
	THREAD_RUNNING,
	THREAD_PREEMPTED,
	THREAD_WAITING,
};

struct event {
	enum event_kind kind;
	uint32_t pid; /* pid and tid are 0 for a loss or a warning */
	uint32_t tid;
	uint64_t time_ns; /* CLOCK_MONOTONIC; never decreases */
	union {
		struct {
			uint64_t address;
			uint64_t size;
			uint32_t stack;
			uint16_t heap;
			uint16_t flags;
			uint64_t age_ns; /* with BLOCK_CARRIED: how long ago it was allocated */
		} block;
		struct {
			uint32_t name; /* a string */
			uint32_t parent_pid;
			enum process_origin origin;
		} task;
		struct {
			uint64_t address;
			uint64_t size;
			uint64_t file_offset;
			uint32_t module;
		} mapping;
		struct {
			uint32_t text; /* a string */
			bool incomplete; /* allocator calls are, or may be, missing */
		} warning;
		uint64_t amount;
		enum thread_state thread_state;
	};
};

/* Embedded in whatever takes events. A negative result stops the source. */
struct sink {
	/* The event is valid during the call alone. */
	int (*take)(struct sink *sink, const struct event *event, struct error *err);
	/*
	 * Optional. A live source calls it about ten times a second, busy or idle, once it has
	 * yielded every event up to `time_ns`: the moment to write, stream or draw.
	 */
	int (*tick)(struct sink *sink, uint64_t time_ns, struct error *err);
};

static inline int sink_tick(struct sink *sink, uint64_t time_ns, struct error *err)
{
	return sink->tick ? sink->tick(sink, time_ns, err) : 0;
}

#endif
