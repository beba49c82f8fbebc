// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: floor traps|samples|stacks COMMAND...
 * Runs the command under the recorder's own probes with no recorder, and prints its seconds on
 * stderr. With `traps` the probes only count: that is the floor. With `samples` the kernel also
 * writes each hit to a ring that nobody reads, and with `stacks` it copies the stack as well.
 */
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "capture/launch.h"
#include "capture/taps.h"
#include "elf/dependencies.h"
#include "probe/probe_set.h"
#include "util/clock.h"

enum {
	RING_BYTES = 32 << 20
};

static int add_file(void *plan, int fd, const char *path, struct error *err)
{
	return plan_add_file(plan, fd, path, err) < 0 ? -err->code : 0;
}

static int open_events(const struct probe_set *set, const char *level, pid_t pid, int cpu,
		       struct error *err)
{
	bool samples = strcmp(level, "traps") != 0;
	int ring = -1;

	for (int kind = 0; kind < PROBE_EVENT_KINDS; kind++) {
		struct perf_event_attr attr = {
			.type = PERF_TYPE_TRACEPOINT,
			.size = sizeof(attr),
			.config = set->events[kind].id,
			.sample_period = samples,
			.sample_type = samples ? SAMPLE_COMMON_FIELDS | PERF_SAMPLE_RAW : 0,
			.disabled = 1,
			.enable_on_exec = 1,
			.inherit = 1,
			.exclude_kernel = 1,
			.watermark = 1,
			.wakeup_watermark = RING_BYTES,
			.use_clockid = 1,
			.clockid = CLOCK_MONOTONIC,
		};

		if (kind == PROBE_EVENT_ENTER && strcmp(level, "stacks") == 0)
			tap_sample_stack(&attr);

		int fd = syscall(SYS_perf_event_open, &attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

		if (fd < 0)
			return error_set(err, errno, "cannot open a perf event");
		/* A ring that is mapped read-only overwrites itself. */
		if (samples && (ring < 0 ? mmap(NULL, RING_BYTES + getpagesize(), PROT_READ,
						MAP_SHARED, fd, 0) == MAP_FAILED
					 : ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring) != 0))
			return error_set(err, errno, "cannot set up a ring");
		if (ring < 0)
			ring = fd;
	}
	return 0;
}

static int run(const struct probe_set *set, const char *level, struct launch *launch,
	       struct error *err)
{
	cpu_list cpus = { 0 };
	int result = ring_online_cpus(&cpus, err), status;

	vector_for_each(cpu, &cpus)
		result = result ?: open_events(set, level, launch->pid, *cpu, err);

	uint64_t start_ns = clock_now_ns();

	result = result ?: launch_start(launch, err);
	if (result)
		return result;
	if (waitpid(launch->pid, &status, 0) < 0 || status)
		return error_explain(err, EIO, "the command failed");
	fprintf(stderr, "%.6f\n", (double)(clock_now_ns() - start_ns) / NS_PER_SECOND);
	return 0;
}

/* The events are busy until the process that holds their rings has gone. */
static int run_apart(const struct probe_set *set, char **argv)
{
	int status;

	if (fork() == 0) {
		struct launch launch = { 0 };
		struct error err;
		sigset_t no_signals;

		sigemptyset(&no_signals);
		if (launch_prepare(&launch,
				   &(struct launch_options){ argv + 2, .signal_mask = &no_signals },
				   &err) == 0 &&
		    run(set, argv[1], &launch, &err) == 0)
			_exit(0);
		fprintf(stderr, "floor: %s\n", err.message);
		_exit(1);
	}
	return wait(&status) < 0 || status;
}

int main(int argc, char **argv)
{
	CLEANUP(definitions_free) struct definitions *definitions = NULL;
	struct plan_options options = { 0 };
	struct probe_set *set;
	struct error err;

	if (argc < 3 || definitions_new(&definitions, &err))
		return 2;

	CLEANUP(plan_free) struct plan *plan = plan_new(definitions, &options);

	if (dependencies_walk("/bin/sh", add_file, plan, &err) ||
	    probe_set_register(plan, &set, &err)) {
		fprintf(stderr, "floor: %s\n", err.message);
		return 1;
	}

	int failed = run_apart(set, argv);

	probe_set_close(set);
	return failed;
}
