// SPDX-License-Identifier: GPL-2.0-only
#include "capture/drainer.h"

#include <poll.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "unit.h"
#include "util/clock.h"

enum {
	RING_BYTES = 256 << 10,
	/* The kernel kills a real-time thread that runs this long without sleeping. */
	WATCHDOG_MS = 600,
};

static struct drain_shared shared;
static struct drainer drainer;

/* This thread plays a helper that holds the drainer's rings and has been moved to its CPU. */
static bool start_as_helper(void)
{
	const struct rlimit watchdog = { WATCHDOG_MS * 1000UL, WATCHDOG_MS * 1000UL };
	struct error err;
	cpu_set_t here;

	/* Others may lack perf events, and get no real-time drainer. */
	if (geteuid())
		return false;
	drainer = (struct drainer){ .shared = &shared, .cpu = sched_getcpu(), .draining = true };
	CPU_ZERO(&here);
	CPU_SET(drainer.cpu, &here);
	ck_assert_int_eq(sched_setaffinity(0, sizeof(here), &here), 0);
	ck_assert_int_eq(setrlimit(RLIMIT_RTTIME, &watchdog), 0);
	shared.progress_fd = eventfd(0, EFD_NONBLOCK);
	ck_assert_int_eq(backlog_pool_init(&shared.pool, RING_KINDS, RING_BYTES), 0);
	for (int kind = 0; kind < RING_KINDS; kind++)
		ck_assert_int_eq(ring_open(drainer.cpu, RING_BYTES, 1, &drainer.rings[kind], &err),
				 0);
	ck_assert_int_eq(drainer_start(&drainer, &err), 0);
	ck_assert(drainer.real_time && drainer.pinned);
	return true;
}

static void let_go_and_finish(void)
{
	ck_assert_uint_eq(drainer.drained_ns, 0);
	drainer.draining = false;
	shared.stopping = true;
	drainer_join(&drainer);
	ck_assert_uint_eq(drainer.drained_ns, UINT64_MAX);
	drainer_fini(&drainer);
	backlog_pool_fini(&shared.pool);
	close(shared.progress_fd);
}

TEST(helper_that_is_queued_behind_the_drainer_gets_the_cpu)
{
	struct sched_param priority;
	struct timespec used;
	clockid_t clock;
	int policy;

	if (!start_as_helper())
		return;
	ck_assert_int_eq(pthread_getschedparam(drainer.thread, &policy, &priority), 0);
	ck_assert_int_eq(pthread_setschedparam(pthread_self(), policy, &priority), 0);
	drainer_wake(&drainer);
	sched_yield();
	ck_assert_int_eq(pthread_getcpuclockid(drainer.thread, &clock), 0);
	ck_assert_int_eq(clock_gettime(clock, &used), 0);
	ck_assert_uint_lt(used.tv_sec * NS_PER_SECOND + used.tv_nsec, DRAINER_LONGEST_SPIN_NS / 2);
	let_go_and_finish();
}

TEST(helper_that_is_stuck_does_not_cost_the_machine_a_cpu)
{
	if (!start_as_helper())
		return;
	drainer_wake(&drainer);
	poll(NULL, 0, 2 * WATCHDOG_MS);
	let_go_and_finish();
}
