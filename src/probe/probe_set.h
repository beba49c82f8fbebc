// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_PROBE_PROBE_SET_H
#define MEMPROBE_PROBE_PROBE_SET_H

/*
 * A plan registered with the kernel as at most three tracefs events, since each event costs
 * descriptors and about 45 ms to close. Every probe fetches the same unsigned fields:
 *
 *   site   index into `sites`
 *   sp     the stack pointer
 *   value  entry: the size asked for; return: the result; store: the block being stored
 *   count  entry: the number of elements, or 1; of a release with own code: the return address
 *   ptr    entry: the block to resize or release, or 0
 *
 * PROBE_EVENT_LEAVE has the first three alone. Bits above a site's word size are garbage.
 */

#include <stdint.h>

#include "arch/arch.h"
#include "probe/plan.h"
#include "util/file.h"
#include "util/vector.h"

enum probe_event_kind {
	PROBE_EVENT_ENTER, /* entries of allocating and resizing calls: sampled with the stack */
	PROBE_EVENT_LIGHT, /* every other plain probe */
	PROBE_EVENT_LEAVE, /* uretprobes */
	PROBE_EVENT_KINDS
};

enum site_role {
	SITE_ENTRY,
	/* Ends the calls entered with this stack pointer. Several functions may share it. */
	SITE_RETURN,
	/* Stores a block through an `out` parameter. A call may return success without one. */
	SITE_STORE,
};

struct probe_site {
	enum site_role role;
	enum call_kind call;
	/* The call has an `out` parameter. It succeeds if it stores a block or returns 0. */
	bool result_is_stored;
	/* No call is abandoned, so a second entry with the same stack pointer is a tail call. */
	bool always_returns;
	/* Added to the sp field, gives the stack pointer at the function's first instruction. */
	int32_t sp_adjustment;
	const struct arch *arch;
	const char *heap;
	const char *function; /* demangled */
	uint64_t function_offset; /* of its first instruction, in the file */
	/*
	 * A release whose return address, less the probe's own address, lies in this range is the
	 * allocator's housekeeping and not the program's call. Both are 0 where that cannot be
	 * told.
	 */
	int64_t own_code_start;
	int64_t own_code_end;
};

struct probe_event {
	uint32_t id; /* the perf config; 0 when no probe needs this event */
	char *format; /* the text of its tracefs format file */
};

struct probe_set {
	struct probe_event events[PROBE_EVENT_KINDS];
	VECTOR(struct probe_site) sites;
	VECTOR(struct file_id) files; /* those that hold probes */
};

/*
 * Registers private events, mounting tracefs if need be. The set does not refer to the plan
 * afterwards. Leftovers of dead recorders are removed first. A failure leaves nothing behind.
 */
int probe_set_register(const struct plan *plan, struct probe_set **result, struct error *err);

/* The set that `memprobe install` published for ordinary users. A stale one is an error. */
int probe_set_open_installed(struct probe_set **set, struct error *err);

/* Removes the events if they are private. Close their perf descriptors first. */
void probe_set_close(struct probe_set *set);

/* Whether this process may register events. */
bool probe_set_can_register(void);

/* For a kernel tracepoint such as ("syscalls", "sys_enter_mmap"). The caller frees the format. */
int probe_event_look_up(const char *group, const char *name, struct probe_event *event,
			struct error *err);

#endif
