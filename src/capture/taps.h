// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CAPTURE_TAPS_H
#define MEMPROBE_CAPTURE_TAPS_H

/*
 * A tap is one kind of perf event, opened on every CPU for every target and led into the feed.
 * Taps on a thread are inherited by whatever it creates. They may be added while recording.
 */

#include "capture/anchors.h"
#include "capture/feed.h"
#include "capture/tasks.h"

struct tap {
	/* Its type, config and own fields. What all taps share is filled in. */
	struct perf_event_attr attr;
	const char *filter; /* for a tracepoint; must outlive the taps */
	enum ring_kind ring;
	/* NULL for a tap that makes no samples. */
	int (*handle)(void *context, struct thread *thread, const struct sample *sample,
		      struct error *err);
	void *context;
	bool switched_off;
	/* Earlier samples are ignored: until every thread is covered, a release could be missed. */
	uint64_t ready_ns;
};

enum tap_scope {
	TAP_THREADS,
	TAP_CGROUP,
	TAP_MACHINE,
};

struct taps;

/* The feed and the cgroup's descriptor must outlive the taps. NULL without memory. */
struct taps *taps_new(struct feed *feed, enum tap_scope scope, int cgroup_folder);
void taps_free(struct taps *taps);
DEFINE_CLEANUP(struct taps *, taps_free)

/* For taps on threads, before any is added. The anchors must outlive the taps. */
void taps_use_anchors(struct taps *taps, struct anchors *anchors);

/* Asks for registers and the stack in the attr's samples. */
void tap_sample_stack(struct perf_event_attr *attr);

/* Taps are numbered from 0 as they are added. */
int taps_add(struct taps *taps, const struct tap *model, struct error *err);
size_t taps_count(const struct taps *taps);
size_t taps_cpu_count(const struct taps *taps);

/*
 * Opens the taps added since the last call: on each thread of the processes, or on the cgroup or
 * the machine. With `at_exec` they start at the processes' next exec.
 */
int taps_open(struct taps *taps, const pid_list *pids, bool at_exec, struct error *err);

/*
 * For fitter.h. A variant is a tap opened once more on one thread, with a filter and a stack size
 * of its own; its samples count as the tap's. Reopening gives every thread the tap with a new
 * filter, which must outlive the taps. These two return 0 or a negative errno.
 */
bool taps_can_vary(const struct taps *taps);
int taps_open_variant(struct taps *taps, size_t index, uint32_t tid, uint32_t stack_bytes,
		      const char *filter);
int taps_reopen(struct taps *taps, size_t index, const char *filter, const pid_list *pids);

/* Has the next reopening replace them too. */
void taps_drop_variants(struct taps *taps, size_t index, uint32_t tid);

/* Closes what has been replaced, once no task can depend on it. */
void taps_retire(struct taps *taps, uint64_t merged_ns);

/* The first tap that samples stacks, or NULL. */
const struct tap *taps_heaviest(const struct taps *taps);

/* Switches the taps that have this context, in every thread that has or will inherit them. */
void taps_switch(struct taps *taps, const void *context, bool on);

/* A task made while its creator was still being tapped gets the taps that it did not inherit. */
int taps_follow_fork(struct taps *taps, const struct task_record *fork, uint64_t time_ns,
		     struct error *err);
void taps_follow_exit(struct taps *taps, uint32_t tid);

/*
 * Parses a sample and returns its tap, or NULL if it is to be ignored: too early, or a second
 * copy from a thread that both inherited a tap and was given its own.
 */
const struct tap *taps_identify(struct taps *taps, const struct fed_record *fed,
				struct sample *sample);

/* Whether a record other than a sample comes from one of these taps. */
bool taps_own_record(const struct taps *taps, const struct kernel_record *record);

/* No more samples are made. */
void taps_disable(struct taps *taps);

/* Closes every descriptor, for good. */
void taps_stop(struct taps *taps);

/* Once stopped and merged: samples that the kernel counted and that never arrived. */
uint64_t taps_missing_samples(const struct taps *taps);

#endif
