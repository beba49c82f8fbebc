// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CAPTURE_LEDGER_H
#define MEMPROBE_CAPTURE_LEDGER_H

/*
 * What one process holds in a heap of ranges. Each change is passed on as an event.
 *
 * A call that may give memory back takes effect when it returns, for only then is it known to have
 * worked. But the kernel can hand the addresses to another thread before that: so whoever lays
 * claim to them first makes the call's release happen at once.
 */

#include "capture/memory/call_taps.h"
#include "util/blocks.h"

struct span {
	uint64_t start;
	uint64_t end; /* empty unless above the start */
};

typedef VECTOR(struct piece) piece_list;

/* A system call that has not yet returned. */
struct open_call {
	struct system_call call;
	uint32_t tid;
	bool on_file; /* its first argument lay in a mapped file */
	struct span doomed; /* what it gives back if it works, unless that has been done */
	piece_list given_back;
};

struct ledger {
	struct emitter *emitter;
	uint32_t pid;
	uint16_t heap;
	/* A block that is not `counted` predates the recording, and makes no events. */
	struct blocks held;
	/* An unmapped file stays here until its addresses are mapped again. */
	struct blocks files;
	VECTOR(struct open_call) open_calls;
	uint64_t program_break; /* 0 when not known */
	bool in_exec; /* the new program has not yet been seen running */
};

uint64_t page_bytes(void);

/* The whole pages that the bytes touch. */
struct span span_of_pages(uint64_t address, uint64_t size);

/* Both return NULL without memory. A child holds nothing, but has its parent's layout. */
struct ledger *ledger_new(struct emitter *emitter, uint32_t pid, uint16_t heap);
struct ledger *ledger_fork(const struct ledger *parent, uint32_t pid);
void ledger_free(struct ledger *ledger);

/* Whether a mapping of this name, from perf or /proc, is plain memory. */
bool mapping_is_anonymous(const char *name);

int ledger_map(struct ledger *ledger, struct span span, bool is_file, struct error *err);

/* Notes a thread's call, in place of any earlier one. */
int ledger_enter(struct ledger *ledger, uint32_t tid, const struct system_call *call,
		 struct error *err);

/* Takes the thread's call out, or gives one of the kind MEMORY_CALLS. Free `given_back`. */
struct open_call ledger_leave(struct ledger *ledger, uint32_t tid);

/* Releases what the call has doomed. */
int ledger_settle(struct ledger *ledger, struct open_call *open, struct error *err);

/* Settles the open calls that have doomed any of the span. */
int ledger_claim(struct ledger *ledger, struct span span, struct error *err);

/* Claims the span, and releases whatever is still held there. */
int ledger_clear(struct ledger *ledger, uint32_t tid, struct span span, struct error *err);

/* The block's addresses must be vacant. With BLOCK_CARRIED it keeps its own time. */
int ledger_add(struct ledger *ledger, uint32_t tid, uint64_t address, struct block block,
	       uint16_t flags, struct error *err);

#endif
