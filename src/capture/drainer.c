// SPDX-License-Identifier: GPL-2.0-only
#include "capture/drainer.h"

#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/pause.h"
#include "util/cleanup.h"
#include "util/clock.h"
#include "util/macros.h"

/* A record is stamped before it is written. Only the same CPU can be sure that it has been. */
#define UNPINNED_MARGIN_NS (20 * NS_PER_MS)
#define PROMPT_PAUSE_NS (200 * NS_PER_US)
/* A drainer that comes this late has been frozen or held by a debugger, whatever its priority. */
#define ABSENCE_NS (200 * NS_PER_MS)

enum {
	REAL_TIME_PRIORITY = 49,
	IDLE_WAKEUP_MS = 100,
	HEADER_BYTES = sizeof(struct perf_event_header),
	LARGEST_TASK_RECORD_BYTES = PATH_MAX + 256,
	SAMPLE_TID_OFFSET = HEADER_BYTES + 12,
	SAMPLE_TIME_OFFSET = HEADER_BYTES + 16,
	TRAILER_TIME_BYTES = 16, /* other records end with the time and the id */
};

static struct perf_event_header header_of(struct cursor record)
{
	struct perf_event_header header = { 0 };

	cursor_copy(&record, &header, sizeof(header));
	return header;
}

static uint64_t word_at(struct cursor record, size_t offset)
{
	uint64_t word = 0;

	return cursor_skip(&record, offset) && cursor_u64(&record, &word) ? word : 0;
}

uint64_t drained_record_time(struct cursor record)
{
	struct perf_event_header header = header_of(record);

	return word_at(record, header.type == PERF_RECORD_SAMPLE
				       ? SAMPLE_TIME_OFFSET
				       : (size_t)header.size - TRAILER_TIME_BYTES);
}

static bool hold(struct drainer *drainer, uint32_t tid, uint64_t time_ns)
{
	if (!tid || drainer->shared->stopping || !pause_thread(tid))
		return false;
	drainer->paused_until_ns = MAX(drainer->paused_until_ns, time_ns + 1);
	return true;
}

static bool enqueue(struct backlog *backlog, struct perf_event_header header,
		    const struct cursor *parts, size_t count)
{
	size_t size = HEADER_BYTES;

	for (size_t i = 0; i < count; i++)
		size += parts[i].left;

	uint8_t *to = backlog_reserve(backlog, size);

	if (!to)
		return false;
	header.size = size;
	to = mempcpy(to, &header, HEADER_BYTES);
	for (size_t i = 0; i < count; i++)
		to = mempcpy(to, parts[i].at, parts[i].left);
	backlog_commit(backlog, size);
	return true;
}

static bool outranks(const struct drainer *drainer, uint32_t tid)
{
	struct sched_param priority;

	return drainer->real_time && drainer->pinned && !sched_getparam(tid, &priority) &&
	       priority.sched_priority < REAL_TIME_PRIORITY &&
	       sched_getscheduler(tid) != SCHED_DEADLINE;
}

/* Whether a thread that is now held cannot have run on from its record of that time. */
static bool held_in_time(const struct drainer *drainer, uint32_t tid, uint64_t time_ns)
{
	uint64_t delay_ns = clock_now_ns() - time_ns;

	return delay_ns < PROMPT_PAUSE_NS ||
	       (delay_ns < ABSENCE_NS && time_ns > drainer->slept_ns && outranks(drainer, tid));
}

/* Returns whether there was anything. */
static bool drain_tasks(struct drainer *drainer)
{
	const struct pause_policy *policy = &drainer->shared->policy;
	struct cursor bytes;
	bool any = false;

	while (ring_next(drainer->rings[RING_TASKS], &bytes)) {
		struct perf_event_header header = header_of(bytes);
		uint64_t time_ns = drained_record_time(bytes);
		struct kernel_record record;

		if (!kernel_record_read(&bytes, &record))
			continue;

		uint32_t tid = policy->thread_to_pause(policy->context, &record);

		if (hold(drainer, tid, time_ns) && held_in_time(drainer, tid, time_ns))
			header.misc |= RECORD_THREAD_PAUSED;
		if (!enqueue(&drainer->backlogs[RING_TASKS], header, &record.body, 1))
			drainer->dropped++;
		any = true;
	}
	/* The kernel reports an overflow with the next record, which may never come. */
	if (ring_ran_short(drainer->rings[RING_TASKS], LARGEST_TASK_RECORD_BYTES))
		drainer->dropped++;
	return any;
}

/*
 * A sample takes the full size of the stack copy in the ring, however little the kernel filled:
 * [fields] [size] [stack] [filled] [page size, if asked for]. This queues it without the rest.
 */
static bool enqueue_with_stack(struct backlog *backlog, struct cursor record)
{
	size_t size_at = record.left - SAMPLED_STACK_BYTES - 16;

	/* A page size at the end, a power of two, puts everything one word earlier. */
	if (word_at(record, size_at) != SAMPLED_STACK_BYTES ||
	    (word_at(record, size_at - 8) == SAMPLED_STACK_BYTES &&
	     __builtin_popcountll(word_at(record, record.left - 8)) <= 1))
		size_at -= 8;

	size_t filled_at = size_at + 8 + SAMPLED_STACK_BYTES;
	uint64_t kept =
		MIN((uint64_t)SAMPLED_STACK_BYTES, (word_at(record, filled_at) + 8) & ~UINT64_C(7));
	const struct cursor parts[] = {
		cursor_over(record.at + HEADER_BYTES, size_at - HEADER_BYTES),
		cursor_over(&kept, sizeof(kept)),
		cursor_over(record.at + size_at + 8, kept),
		cursor_over(record.at + filled_at, record.left - filled_at),
	};

	return enqueue(backlog, header_of(record), parts, ARRAY_SIZE(parts));
}

/* As the kernel would write it: an id, the count, and the trailer with its time. */
static void enqueue_loss(struct drainer *drainer, uint64_t time_ns)
{
	const uint64_t words[] = { 0, drainer->dropped, 0, time_ns, 0 };
	struct cursor body = cursor_over(words, sizeof(words));

	if (enqueue(&drainer->backlogs[RING_SAMPLES],
		    (struct perf_event_header){ .type = PERF_RECORD_LOST }, &body, 1))
		drainer->dropped = 0;
}

static bool enqueue_sample(struct drainer *drainer, struct cursor record)
{
	struct backlog *backlog = &drainer->backlogs[RING_SAMPLES];
	struct cursor body = cursor_over(record.at + HEADER_BYTES, record.left - HEADER_BYTES);

	if (drainer->shared->pool.waiting_bytes >= BACKLOG_LIMIT_BYTES)
		return false;
	if (drainer->dropped)
		enqueue_loss(drainer, drained_record_time(record));
	if (record.left > SAMPLED_STACK_BYTES)
		return enqueue_with_stack(backlog, record);
	return enqueue(backlog, header_of(record), &body, 1);
}

/* Returns the time of the last record, or 0. With `behind`, pauses the threads that made them. */
static uint64_t drain_samples(struct drainer *drainer, bool behind)
{
	uint64_t time_ns = 0;
	uint32_t held_tid = 0;
	struct cursor record;

	while (ring_next(drainer->rings[RING_SAMPLES], &record)) {
		time_ns = drained_record_time(record);
		if (behind && header_of(record).type == PERF_RECORD_SAMPLE) {
			uint32_t tid;

			memcpy(&tid, record.at + SAMPLE_TID_OFFSET, sizeof(tid));
			if (tid != held_tid)
				hold(drainer, tid, time_ns);
			held_tid = tid;
		}
		if (!enqueue_sample(drainer, record))
			drainer->dropped++;
	}
	return time_ns;
}

static bool is_behind(const struct drain_shared *shared)
{
	return shared->policy.when_behind && shared->pool.waiting_bytes > BACKLOG_PAUSE_BYTES;
}

/*
 * Spinning holds this CPU's writers off. But the helper may be queued behind a spinning drainer,
 * ours or another recorder's, or may need an ordinary task to run: so yield, and in the end sleep.
 */
static void wait_for_helper(struct drainer *drainer)
{
	uint64_t deadline_ns = clock_now_ns() + DRAINER_LONGEST_SPIN_NS;

	while (atomic_exchange(&drainer->draining, true)) {
		if (clock_now_ns() < deadline_ns) {
			sched_yield();
		} else {
			poll(NULL, 0, 1);
			drainer->slept_ns = clock_now_ns();
		}
	}
}

/* Returns whether there was anything. */
static bool drain_own_rings(struct drainer *drainer, bool last)
{
	wait_for_helper(drainer);

	uint64_t now_ns = clock_now_ns();
	bool any = drain_tasks(drainer);

	any |= drain_samples(drainer, is_behind(drainer->shared)) != 0;
	/* The thread loses its pin when its CPU goes offline or leaves the cpuset. */
	drainer->pinned = sched_getcpu() == drainer->cpu && drainer->pinned;
	drainer->drained_ns =
		last ? UINT64_MAX : now_ns - (drainer->pinned ? 0 : UNPINNED_MARGIN_NS);
	drainer->draining = false;
	return any;
}

static void help(struct drainer *other)
{
	if (!other || atomic_exchange(&other->draining, true))
		return;

	uint64_t time_ns = drain_samples(other, false);

	if (time_ns > other->drained_ns && !ring_fill(other->rings[RING_TASKS]))
		other->drained_ns = time_ns;
	other->draining = false;
}

void thread_ask_for_short_slices(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime_ns, deadline_ns, period_ns;
	} attr = { .size = sizeof(attr),
		   .policy = SCHED_OTHER,
		   .nice = getpriority(PRIO_PROCESS, 0),
		   .runtime_ns = 100 * NS_PER_US };

	syscall(SYS_sched_setattr, 0, &attr, 0);
}

static void *drainer_run(void *argument)
{
	struct drainer *drainer = argument;
	struct drain_shared *shared = drainer->shared;
	struct pollfd waits[] = {
		{ .fd = drainer->wake_fd, .events = POLLIN },
		{ .fd = ring_descriptor(drainer->rings[RING_TASKS]), .events = POLLIN },
		{ .fd = ring_descriptor(drainer->rings[RING_SAMPLES]), .events = POLLIN },
	};
	bool last = false;

	if (!drainer->real_time)
		thread_ask_for_short_slices();
	while (!last) {
		bool pausing = drainer->paused_until_ns;
		eventfd_t wakeups = 0;

		poll(waits, ARRAY_SIZE(waits), pausing ? 1 : IDLE_WAKEUP_MS);
		if (waits[0].revents)
			eventfd_read(drainer->wake_fd, &wakeups);
		last = shared->stopping;

		bool any = drain_own_rings(drainer, last);

		help(atomic_exchange(&drainer->to_help, NULL));
		if (any || wakeups)
			eventfd_write(shared->progress_fd, 1);
		if (pausing && shared->handled_ns >= drainer->paused_until_ns && pause_end_all())
			drainer->paused_until_ns = 0;
	}
	/* Whatever is still held is let go by the kernel as this thread ends. */
	pause_end_all();
	return NULL;
}

static int create_thread(struct drainer *drainer)
{
	const struct sched_param priority = { .sched_priority = REAL_TIME_PRIORITY };
	size_t set_size = CPU_ALLOC_SIZE(drainer->cpu + 1);
	cpu_set_t cpus[set_size / sizeof(cpu_set_t) + 1];
	pthread_attr_t attr;

	CPU_ZERO_S(set_size, cpus);
	CPU_SET_S(drainer->cpu, set_size, cpus);
	pthread_attr_init(&attr);
	if (drainer->pinned)
		pthread_attr_setaffinity_np(&attr, set_size, cpus);
	if (drainer->real_time) {
		pthread_attr_setinheritsched(&attr, PTHREAD_EXPLICIT_SCHED);
		pthread_attr_setschedpolicy(&attr, SCHED_FIFO);
		pthread_attr_setschedparam(&attr, &priority);
	}

	int code = pthread_create(&drainer->thread, &attr, drainer_run, drainer);

	pthread_attr_destroy(&attr);
	return code;
}

int drainer_start(struct drainer *drainer, struct error *err)
{
	sigset_t all, previous;
	int code = 0;

	for (int kind = 0; kind < RING_KINDS; kind++)
		backlog_init(&drainer->backlogs[kind], &drainer->shared->pool);
	drainer->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (drainer->wake_fd < 0)
		return error_set(err, errno, "cannot create an eventfd");

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &previous);
	/* A cpuset may forbid the CPU, and an ordinary user the priority. */
	for (int attempt = 0; attempt < 4 && !drainer->started; attempt++) {
		drainer->pinned = attempt < 2;
		drainer->real_time = attempt % 2 == 0;
		code = create_thread(drainer);
		drainer->started = !code;
	}
	pthread_sigmask(SIG_SETMASK, &previous, NULL);
	return code ? error_set(err, code, "cannot start a thread for CPU %d", drainer->cpu) : 0;
}

void drainer_wake(struct drainer *drainer)
{
	eventfd_write(drainer->wake_fd, 1);
}

bool drainer_ask_to_help(struct drainer *helper, struct drainer *other)
{
	if (!helper->real_time || !helper->pinned || !other->real_time || !other->pinned ||
	    is_behind(helper->shared) || ring_fill(helper->rings[RING_SAMPLES]) ||
	    !ring_fill(other->rings[RING_SAMPLES]))
		return false;
	helper->to_help = other;
	return true;
}

void drainer_join(struct drainer *drainer)
{
	if (!drainer->started)
		return;
	drainer_wake(drainer);
	pthread_join(drainer->thread, NULL);
	drainer->started = false;
}

void drainer_fini(struct drainer *drainer)
{
	for (int kind = 0; kind < RING_KINDS; kind++)
		ring_close(drainer->rings[kind]);
	cleanup_close(&drainer->wake_fd);
}
