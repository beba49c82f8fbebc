// SPDX-License-Identifier: GPL-2.0-only
#include "capture/feed.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/eventfd.h>

#include "util/cleanup.h"
#include "util/clock.h"
#include "util/kernel.h"
#include "util/macros.h"
#include "util/units.h"

#define ALL_RINGS_MAX_BYTES (1 * GIB)
#define SAMPLE_RING_MAX_BYTES (32 * MIB)
#define SAMPLE_RING_MIN_BYTES (256 * KIB)
#define TASK_RING_MAX_BYTES (256 * KIB)
#define TASK_RING_MIN_BYTES (64 * KIB)
#define TASK_BACKLOG_BYTES (32 * MIB) /* what is left for task records when samples are lost */
#define MERGE_SLICE_NS (50 * NS_PER_MS)
/* Samples are cheapest to copy while still in the cache, but each merge wakes every CPU. */
#define MERGE_INTERVAL_MIN_NS (500 * NS_PER_US)
#define MERGE_INTERVAL_PER_CPU_NS (50 * NS_PER_US)

enum {
	WAKEUPS_PER_RING = 8,
	RECORDS_PER_CLOCK_CHECK = 256,
	SAMPLE_BYTES =
		SAMPLED_STACK_BYTES + 1024, /* with its fields, and the small records around it */
};

/* A backlog that has a record to merge. */
struct lane {
	struct backlog *backlog;
	struct cursor waiting;
	uint64_t time_ns;
	size_t cpu_index;
};

struct feed {
	struct drain_shared shared;
	struct drainer *drainers;
	size_t count;
	size_t ring_bytes;
	struct lane *lanes;
	bool more_to_merge;
	bool records_wait; /* for a CPU that has not been drained since they were made */
	uint64_t last_wait_ns;
	sigset_t continuation; /* SIGCONT, kept blocked so that a stop leaves a trace */
	uint64_t continued_ns;
};

DEFINE_CLEANUP(struct feed *, feed_close)

static void close_rings(struct feed *feed)
{
	for (size_t i = 0; i < feed->count; i++)
		for (int kind = 0; kind < RING_KINDS; kind++)
			ring_close(TAKE(feed->drainers[i].rings[kind]));
}

static int open_rings(struct feed *feed, size_t size, struct error *err)
{
	size_t task_size = MAX(TASK_RING_MIN_BYTES, MIN(TASK_RING_MAX_BYTES, size / 32));
	int result = 0;

	for (size_t i = 0; !result && i < feed->count; i++) {
		struct drainer *drainer = &feed->drainers[i];

		result = ring_open(drainer->cpu, size, size / WAKEUPS_PER_RING,
				   &drainer->rings[RING_SAMPLES], err);
		if (!result)
			result = ring_open(drainer->cpu, task_size, 1, &drainer->rings[RING_TASKS],
					   err);
	}
	if (result)
		close_rings(feed);
	feed->ring_bytes = size;
	return result;
}

/* The kernel's allowance depends on what else the user has locked, so trying is the only test. */
static int open_largest_rings(struct feed *feed, struct error *err)
{
	for (size_t size = SAMPLE_RING_MAX_BYTES;; size /= 2) {
		bool smallest = size == SAMPLE_RING_MIN_BYTES;

		if (size * feed->count > ALL_RINGS_MAX_BYTES && !smallest)
			continue;

		int result = open_rings(feed, size, err);

		if (result != -EPERM || smallest)
			return result;
	}
}

/*
 * A page fault may wait while another thread maps or unmaps anything: in a ring before Linux 6.14,
 * in any memory before 6.6. A drainer that waits lets its ring overflow.
 */
static void prefault(struct feed *feed)
{
	for (size_t i = 0; i < feed->count && kernel_is_before("6.14"); i++)
		for (int kind = 0; kind < RING_KINDS; kind++)
			ring_prefault(feed->drainers[i].rings[kind]);
	if (kernel_is_before("6.6"))
		backlog_pool_prefault(&feed->shared.pool, BACKLOG_PAUSE_BYTES);
}

int feed_open(const struct pause_policy *policy, struct feed **opened, struct error *err)
{
	CLEANUP(feed_close) struct feed *feed = calloc(1, sizeof(*feed));
	CLEANUP(vector_fini) cpu_list cpus = { 0 };

	if (!feed)
		return error_no_memory(err);
	sigemptyset(&feed->continuation);
	sigaddset(&feed->continuation, SIGCONT);
	pthread_sigmask(SIG_BLOCK, &feed->continuation, NULL);
	feed->shared.policy = *policy;
	feed->shared.progress_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (feed->shared.progress_fd < 0)
		return error_set(err, errno, "cannot create an eventfd");

	int result = ring_online_cpus(&cpus, err);

	if (result)
		return result;
	feed->drainers =
		aligned_alloc(_Alignof(struct drainer), cpus.count * sizeof(struct drainer));
	feed->lanes = calloc(cpus.count * RING_KINDS, sizeof(struct lane));
	if (!feed->drainers || !feed->lanes ||
	    backlog_pool_init(&feed->shared.pool, cpus.count * RING_KINDS,
			      BACKLOG_LIMIT_BYTES + TASK_BACKLOG_BYTES))
		return error_no_memory(err);
	vector_for_each(cpu, &cpus)
		feed->drainers[feed->count++] =
			(struct drainer){ .shared = &feed->shared, .cpu = *cpu, .wake_fd = -1 };
	result = open_largest_rings(feed, err);
	for (size_t i = 0; !result && i < feed->count; i++)
		result = drainer_start(&feed->drainers[i], err);
	if (result)
		return result;
	if (feed_is_real_time(feed))
		prefault(feed);
	*opened = TAKE(feed);
	return 0;
}

void feed_stop(struct feed *feed)
{
	feed->shared.stopping = true;
	for (size_t i = 0; i < feed->count; i++)
		drainer_join(&feed->drainers[i]);
}

uint64_t feed_unreported_losses(const struct feed *feed)
{
	uint64_t count = 0;

	for (size_t i = 0; i < feed->count; i++)
		count += feed->drainers[i].dropped;
	return count;
}

void feed_close(struct feed *feed)
{
	if (!feed)
		return;
	feed_stop(feed);
	for (size_t i = 0; i < feed->count; i++)
		drainer_fini(&feed->drainers[i]);
	backlog_pool_fini(&feed->shared.pool);
	cleanup_close(&feed->shared.progress_fd);
	free(feed->drainers);
	free(feed->lanes);
	free(feed);
}

size_t feed_cpu_count(const struct feed *feed)
{
	return feed->count;
}

int feed_cpu(const struct feed *feed, size_t cpu_index)
{
	return feed->drainers[cpu_index].cpu;
}

int feed_ring_descriptor(const struct feed *feed, size_t cpu_index, enum ring_kind kind)
{
	return ring_descriptor(feed->drainers[cpu_index].rings[kind]);
}

bool feed_is_real_time(const struct feed *feed)
{
	return feed->drainers[0].real_time;
}

size_t feed_capacity(const struct feed *feed)
{
	return feed->ring_bytes / SAMPLE_BYTES;
}

size_t feed_room(const struct feed *feed)
{
	size_t fullest = 0;

	if (feed->shared.pool.waiting_bytes > BACKLOG_PAUSE_BYTES)
		return 0;
	for (size_t i = 0; i < feed->count; i++)
		fullest = MAX(fullest, ring_fill(feed->drainers[i].rings[RING_SAMPLES]));
	return (feed->ring_bytes - MIN(fullest, feed->ring_bytes)) / SAMPLE_BYTES;
}

/* This thread is about to sleep, so its CPU's drainer can relieve that of a busy CPU. */
static void wake_drainers(struct feed *feed)
{
	struct drainer *local = NULL, *relieved = NULL;
	int cpu = sched_getcpu();

	for (size_t i = 0; i < feed->count; i++)
		if (feed->drainers[i].cpu == cpu)
			local = &feed->drainers[i];
	for (size_t i = 0; local && !relieved && i < feed->count; i++)
		if (drainer_ask_to_help(local, &feed->drainers[i]))
			relieved = &feed->drainers[i];
	for (size_t i = 0; (relieved || feed->records_wait) && i < feed->count; i++)
		if (&feed->drainers[i] != relieved && &feed->drainers[i] != local)
			drainer_wake(&feed->drainers[i]);
	if (local && (relieved || feed->records_wait))
		drainer_wake(local);
}

void feed_wait(struct feed *feed)
{
	struct pollfd progress = { .fd = feed->shared.progress_fd, .events = POLLIN };
	uint64_t since_last_ns = clock_now_ns() - feed->last_wait_ns;
	uint64_t interval_ns = MAX(MERGE_INTERVAL_MIN_NS, MERGE_INTERVAL_PER_CPU_NS * feed->count);
	eventfd_t ignored;

	if (feed->more_to_merge)
		return;
	if (since_last_ns < interval_ns)
		nanosleep(&(struct timespec){ .tv_nsec = interval_ns - since_last_ns }, NULL);
	wake_drainers(feed);
	poll(&progress, 1, MERGE_SLICE_NS / NS_PER_MS);
	eventfd_read(progress.fd, &ignored);
	feed->last_wait_ns = clock_now_ns();
}

/* Returns whether the lane's next record is before the limit. */
static bool lane_refill(struct feed *feed, struct lane *lane, uint64_t limit_ns)
{
	if (!lane->waiting.left)
		lane->waiting = backlog_peek(lane->backlog);
	if (!lane->waiting.left)
		return false;
	lane->time_ns = drained_record_time(lane->waiting);
	feed->records_wait |= lane->time_ns >= limit_ns;
	return lane->time_ns < limit_ns;
}

static size_t gather_lanes(struct feed *feed, uint64_t limit_ns)
{
	size_t count = 0;

	feed->records_wait = false;
	for (size_t i = 0; i < feed->count; i++) {
		for (int kind = 0; kind < RING_KINDS; kind++) {
			feed->lanes[count] =
				(struct lane){ .backlog = &feed->drainers[i].backlogs[kind],
					       .cpu_index = i };
			count += lane_refill(feed, &feed->lanes[count], limit_ns);
		}
	}
	return count;
}

static struct lane *earliest(struct lane *lanes, size_t count)
{
	struct lane *best = lanes;

	for (size_t i = 1; i < count; i++)
		if (lanes[i].time_ns < best->time_ns)
			best = &lanes[i];
	return best;
}

int feed_merge(struct feed *feed,
	       int (*handle)(void *context, const struct fed_record *fed, struct error *err),
	       void *context, uint64_t *merged_ns, struct error *err)
{
	uint64_t limit_ns = UINT64_MAX, deadline_ns = clock_now_ns() + MERGE_SLICE_NS;

	for (size_t i = 0; i < feed->count; i++)
		limit_ns = MIN(limit_ns, feed->drainers[i].drained_ns);
	if (sigtimedwait(&feed->continuation, NULL, &(struct timespec){ 0 }) > 0)
		feed->continued_ns = clock_now_ns();

	size_t count = gather_lanes(feed, limit_ns);

	for (size_t done = 1; count; done++) {
		struct lane *lane = earliest(feed->lanes, count);
		struct fed_record fed = { .time_ns = lane->time_ns, .cpu_index = lane->cpu_index };
		size_t before = lane->waiting.left;

		if (done % RECORDS_PER_CLOCK_CHECK == 0 && clock_now_ns() > deadline_ns) {
			limit_ns = lane->time_ns;
			break;
		}
		kernel_record_read(&lane->waiting, &fed.record);
		backlog_consume(lane->backlog, before - lane->waiting.left);
		/* While the drainers were stopped, threads ran on from their records. */
		if (fed.time_ns < feed->continued_ns)
			fed.record.misc &= ~RECORD_THREAD_PAUSED;

		int result = handle(context, &fed, err);

		if (result)
			return result;
		if (!lane_refill(feed, lane, limit_ns))
			*lane = feed->lanes[--count];
	}
	feed->more_to_merge = count;
	feed->shared.handled_ns = *merged_ns = limit_ns;
	return 0;
}
