// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ANALYSIS_REPLAY_STATE_H
#define MEMPROBE_ANALYSIS_REPLAY_STATE_H

/* Shared by the files of the replay, and by no others. */

#include "analysis/replay.h"
#include "util/blocks.h"

#define NO_THREAD UINT32_MAX

/*
 * A share's running figures. Copying every account at each new peak would cost too much, so peaks
 * are numbered, and an account notes what it held at the latest one just before it next changes.
 */
struct share_account {
	struct share share; /* its unfreed figures leave out what is live */
	uint64_t peak_number; /* the peak at which it held totals.peak_bytes */
};

struct site_account {
	struct share_account account;
	bool truncated; /* the catalog knows too, but a cache miss away */
};

struct replayed_process {
	uint32_t pid;
	uint32_t name;
	uint32_t parent; /* an index; of use only while `inherited_blocks` is not 0 */
	bool counted;
	bool attached; /* it, or the process it was forked from, held blocks before it was seen */
	uint64_t start_ns;
	uint64_t inherited_blocks; /* how many of its parent's it may still release */
	uint64_t own_peak_bytes;
	uint64_t live_bytes;
	uint64_t resident_bytes;
	uint32_t newest_thread; /* an index, or NO_THREAD. Its other figures are its threads' sum */
	struct blocks blocks;
};

struct replayed_thread {
	uint32_t tid;
	uint32_t name;
	uint32_t process;
	uint32_t older_sibling;
	bool just_allocated; /* its latest call gave `last_address` */
	uint64_t last_address;
	struct share_account account;
};

struct replay {
	struct sink sink;
	const struct catalog *catalog;
	struct replay_filter filter;
	struct observer *observers;
	int heap; /* -1 until it appears in the catalog */
	size_t heaps_searched;
	uint64_t now_ns;
	uint64_t elapsed_ns;

	uint64_t peak_number;
	struct totals totals; /* its unfreed figures leave out what is live */
	struct overview overview;
	VECTOR(struct site_account) sites;
	VECTOR(struct replayed_process) processes;
	VECTOR(struct replayed_thread) threads;

	struct hash_table process_by_pid; /* indexes of those that have not ended */
	struct hash_table thread_by_ids;
	struct replayed_thread *latest_thread; /* saves most look-ups; may be NULL */
	uint64_t latest_ids;
};

/* replay_blocks.c. Each returns 0 or a negative errno with `err` set. */

int replay_allocate(struct replay *replay, struct replayed_thread *thread,
		    const struct event *event, struct error *err);
int replay_release(struct replay *replay, struct replayed_thread *thread, const struct event *event,
		   struct error *err);
void replay_fail(struct replay *replay, struct replayed_thread *thread);

/* Ends the life of all of a process's blocks, as CHANGE_UNFREED or CHANGE_DISCARDED. */
int replay_drop_blocks(struct replay *replay, struct replayed_process *process,
		       enum change_kind kind, struct error *err);

#endif
