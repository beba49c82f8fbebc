// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CAPTURE_CAPTURE_STATE_H
#define MEMPROBE_CAPTURE_CAPTURE_STATE_H

/* Shared by capture.c and capture_setup.c alone. */

#include "capture/capture.h"
#include "capture/census.h"
#include "capture/cpu_watch.h"
#include "capture/follower.h"
#include "capture/memory/memory_calls.h"
#include "capture/pacer.h"

struct capture {
	const struct capture_options *options;
	struct emitter emitter;
	struct sink *sink;
	struct sink waiting_room; /* the emitter's sink until the run begins */
	VECTOR(struct event) early_events;
	struct image_options image_options;
	struct tasks tasks;
	struct feed *feed;
	struct taps *lookout; /* on the whole machine, while a process is awaited */
	struct follower follower;
	struct anchors *anchors;
	struct cpu_watch cpu_watch;
	struct memory_calls *memory_calls;
	struct pacer *pacer;
	struct census census;
	int cgroup_folder;
	uint32_t main_pid;
	atomic_bool awaiting;
	uint64_t next_tick_ns;
	uint64_t stop_ns;
	uint64_t reported_losses;
};

/* Takes a record while a process is awaited, and attaches when it is the one. */
int capture_look_out(struct capture *capture, const struct fed_record *fed, struct error *err);

#endif
