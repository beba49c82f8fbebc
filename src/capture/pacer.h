// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CAPTURE_PACER_H
#define MEMPROBE_CAPTURE_PACER_H

/*
 * Back-pressure where the drainers cannot have real-time priority. An ordinary user's ring holds
 * half a millisecond of samples, far less than the scheduler may keep a drainer waiting, so only
 * the kernel can hold a thread in time. Each thread gets a counter that sends it SIGSTOP every few
 * samples. The pacer traces the thread, discards that signal before it has any effect, and lets the
 * thread go on once the rings have room for its next few.
 */

#include "capture/anchors.h"
#include "capture/feed.h"
#include "capture/procfs.h"

struct pacer;

/*
 * Paces the processes and whatever they create, by hits of the event that `attr` describes.
 * Threads that may not be traced are passed over. Free the pacer after a failure too.
 */
int pacer_new(struct feed *feed, struct anchors *anchors, const struct perf_event_attr *attr,
	      const pid_list *pids, struct pacer **created, struct error *err);

/* Lets every thread go, with no stop left pending. */
void pacer_free(struct pacer *pacer);

/* A process that ran a set-user-ID program, which gains no privilege while traced; or 0. */
uint32_t pacer_denied_pid(const struct pacer *pacer);

#endif
