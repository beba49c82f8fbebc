// SPDX-License-Identifier: GPL-2.0-only
#include "capture/taps.h"

#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "capture/procfs.h"
#include "util/clock.h"
#include "util/macros.h"

enum {
	/* A process that keeps making threads never settles; taps_follow_fork gets the rest. */
	MAX_THREAD_SCANS = 8,
	SPARE_DESCRIPTORS = 64,
};

struct opening {
	int fd;
	bool makes_samples;
};

/* Of a thread on which taps were opened, rather than inherited. */
struct coverage {
	size_t first_tap;
	size_t tap_count;
	uint64_t opened_ns;
};

/* The sample last taken from one CPU. */
struct last_sample {
	uint32_t tid;
	uint32_t tap;
	uint64_t id;
};

struct taps {
	struct feed *feed;
	enum tap_scope scope;
	int cgroup_folder;
	struct anchors *anchors;
	VECTOR(struct tap) taps;
	size_t opened_count;
	bool stopped;
	VECTOR(struct opening) openings;
	struct hash_table tap_of_id; /* uint32_t */
	struct hash_table coverage; /* by tid */
	uint64_t merged_ns;
	uint64_t counted_samples;
	uint64_t received_samples;
	struct last_sample last_samples[];
};

struct taps *taps_new(struct feed *feed, enum tap_scope scope, int cgroup_folder)
{
	struct taps *taps =
		calloc(1, sizeof(*taps) + feed_cpu_count(feed) * sizeof(struct last_sample));

	if (!taps)
		return NULL;
	taps->feed = feed;
	taps->scope = scope;
	taps->cgroup_folder = cgroup_folder;
	taps->tap_of_id = HASH_TABLE_OF(uint32_t);
	taps->coverage = HASH_TABLE_OF(struct coverage);
	return taps;
}

void taps_disable(struct taps *taps)
{
	vector_for_each(opening, &taps->openings)
		ioctl(opening->fd, PERF_EVENT_IOC_DISABLE, 0);
}

void taps_stop(struct taps *taps)
{
	vector_for_each(opening, &taps->openings) {
		uint64_t count;

		if (opening->makes_samples &&
		    read(opening->fd, &count, sizeof(count)) == sizeof(count))
			taps->counted_samples += count;
		close(opening->fd);
	}
	vector_fini(&taps->openings);
	taps->stopped = true;
}

void taps_free(struct taps *taps)
{
	if (!taps)
		return;
	taps_stop(taps);
	vector_fini(&taps->taps);
	hash_table_fini(&taps->tap_of_id);
	hash_table_fini(&taps->coverage);
	free(taps);
}

/* The kernel reports a loss with the next record that fits, and at the end none may come. */
uint64_t taps_missing_samples(const struct taps *taps)
{
	return taps->counted_samples > taps->received_samples
		       ? taps->counted_samples - taps->received_samples
		       : 0;
}

void taps_use_anchors(struct taps *taps, struct anchors *anchors)
{
	taps->anchors = anchors;
}

void tap_sample_stack(struct perf_event_attr *attr)
{
	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user = arch_sample_mask(arch_host());
	attr->sample_stack_user = SAMPLED_STACK_BYTES;
}

int taps_add(struct taps *taps, const struct tap *model, struct error *err)
{
	struct tap tap = *model;

	tap.attr.size = sizeof(tap.attr);
	tap.attr.sample_type |= SAMPLE_COMMON_FIELDS;
	tap.attr.sample_period = 1;
	tap.attr.sample_id_all = 1;
	tap.attr.disabled = 1;
	tap.attr.inherit = taps->scope == TAP_THREADS;
	tap.attr.use_clockid = 1;
	tap.attr.clockid = CLOCK_MONOTONIC;
	tap.ready_ns = UINT64_MAX;
	if (taps->anchors && tap.attr.type == PERF_TYPE_TRACEPOINT &&
	    anchors_add_tracepoint(taps->anchors, tap.attr.config))
		return error_no_memory(err);
	return vector_push(&taps->taps, tap) ? error_no_memory(err) : 0;
}

/* Returns the descriptor, which the taps keep, or a negative errno. */
static int open_event(struct taps *taps, struct perf_event_attr *attr, int target, int cpu,
		      bool makes_samples)
{
	unsigned long flags =
		PERF_FLAG_FD_CLOEXEC | (taps->scope == TAP_CGROUP ? PERF_FLAG_PID_CGROUP : 0);

	if (vector_reserve(&taps->openings, taps->openings.count + 1))
		return -ENOMEM;

	int fd = syscall(SYS_perf_event_open, attr, target, cpu, -1, flags);

	if (fd < 0)
		return -errno;
	taps->openings.items[taps->openings.count++] = (struct opening){ fd, makes_samples };
	return fd;
}

static int open_tap(struct taps *taps, size_t index, int target, size_t cpu_index, bool at_exec)
{
	const struct tap *tap = &taps->taps.items[index];
	struct perf_event_attr attr = tap->attr;
	uint64_t id;

	attr.enable_on_exec = at_exec;

	int fd = open_event(taps, &attr, target, feed_cpu(taps->feed, cpu_index), tap->handle);

	if (fd < 0)
		return fd == -ENODEV ? 0 : fd; /* the CPU has gone offline */
	if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT,
		  feed_ring_descriptor(taps->feed, cpu_index, tap->ring)) ||
	    ioctl(fd, PERF_EVENT_IOC_ID, &id) ||
	    (tap->filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, tap->filter)))
		return -errno;

	uint32_t *tap_index = hash_table_insert(&taps->tap_of_id, id, NULL);

	if (!tap_index)
		return -ENOMEM;
	*tap_index = index;
	return at_exec || ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) == 0 ? 0 : -errno;
}

static int open_taps(struct taps *taps, size_t first, int target, bool at_exec)
{
	int result = 0;

	for (size_t index = first; !taps->stopped && index < taps->taps.count; index++)
		for (size_t cpu_index = 0; !result && cpu_index < feed_cpu_count(taps->feed);
		     cpu_index++)
			result = open_tap(taps, index, target, cpu_index, at_exec);
	return result;
}

/*
 * Swapping events between tasks loses probes, as anchors.c explains. An inherited event that
 * samples its own count forbids it in all descendants. Linux rejects that before 6.12.
 */
static int forbid_swapping(struct taps *taps, uint32_t tid)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID,
		.inherit = 1,
		.exclude_kernel = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	int fd = open_event(taps, &attr, tid, -1, false);

	if (fd == -EINVAL && taps->anchors)
		anchors_start(taps->anchors);
	return fd >= 0 || fd == -EINVAL ? 0 : fd;
}

static int hold_in_place(struct taps *taps, uint32_t tid, bool has_taps)
{
	int result = has_taps ? 0 : forbid_swapping(taps, tid);

	return result || !taps->anchors ? result : anchors_hold(taps->anchors, tid);
}

/* Opens the taps from `first` on that the thread lacks. Returns 1 if there were any. */
static int cover_thread(struct taps *taps, uint32_t tid, size_t first, bool at_exec)
{
	bool added;
	struct coverage *coverage = hash_table_insert(&taps->coverage, tid, &added);

	if (!coverage)
		return -ENOMEM;
	if (first < coverage->tap_count)
		first = coverage->tap_count;
	if (first == taps->taps.count)
		return 0;

	int result = hold_in_place(taps, tid, first) ?: open_taps(taps, first, tid, at_exec);

	if (added || coverage->opened_ns < taps->merged_ns)
		coverage->first_tap = first;
	coverage->tap_count = taps->taps.count;
	coverage->opened_ns = clock_now_ns();
	return result == -ESRCH ? 0 : result ?: 1;
}

static int explain(const struct taps *taps, int code, size_t threads, struct error *err)
{
	if (code == -EMFILE) {
		struct rlimit limit;
		size_t each = feed_cpu_count(taps->feed) * taps->taps.count + 1;

		getrlimit(RLIMIT_NOFILE, &limit);
		error_explain(
			err, EMFILE,
			"too few file descriptors: %zu threads on %zu CPUs need about %zu, and the limit is %llu",
			threads, feed_cpu_count(taps->feed), threads * each + SPARE_DESCRIPTORS,
			(unsigned long long)limit.rlim_cur);
		return error_remedy(
			err,
			"raise the limit with 'ulimit -n', or use --cgroup, which needs none for each thread");
	}
	error_set(err, code, "cannot open a perf event on the target");
	if (code == -EACCES || code == -EPERM)
		return error_remedy(err, "run with sudo");
	if (taps->scope == TAP_CGROUP && (code == -EBADF || code == -ENOENT))
		return error_remedy(
			err,
			"name a folder of the cgroup v2 hierarchy, or of v1's perf_event controller");
	return error_remedy(err, "'memprobe doctor' checks this kernel");
}

static int cover_process(struct taps *taps, uint32_t pid, bool at_exec, struct error *err)
{
	bool settled = false;

	for (int scan = 0; !settled && scan < MAX_THREAD_SCANS; scan++) {
		CLEANUP(vector_fini) pid_list tids = { 0 };
		int result = procfs_threads(pid, &tids);

		if (result && result != -ENOENT && result != -ESRCH)
			return explain(taps, result, taps->coverage.count + 1, err);
		settled = true;
		vector_for_each(tid, &tids) {
			result = cover_thread(taps, *tid, taps->opened_count, at_exec);
			if (result < 0)
				return explain(taps, result, MAX(tids.count, taps->coverage.count),
					       err);
			settled &= !result;
		}
	}
	return 0;
}

int taps_open(struct taps *taps, const uint32_t *pids, size_t pid_count, bool at_exec,
	      struct error *err)
{
	int result = 0;

	if (taps->scope == TAP_THREADS) {
		for (size_t i = 0; !result && i < pid_count; i++)
			result = cover_process(taps, pids[i], at_exec, err);
	} else {
		result = open_taps(taps, taps->opened_count,
				   taps->scope == TAP_CGROUP ? taps->cgroup_folder : -1, false);
		if (result)
			result = explain(taps, result, 1, err);
	}

	uint64_t ready_ns = result ? UINT64_MAX : clock_now_ns();

	while (taps->opened_count < taps->taps.count)
		taps->taps.items[taps->opened_count++].ready_ns = ready_ns;
	return result;
}

const struct tap *taps_heaviest(const struct taps *taps)
{
	vector_for_each(tap, &taps->taps)
		if (tap->attr.sample_stack_user)
			return tap;
	return NULL;
}

int taps_follow_fork(struct taps *taps, const struct task_record *fork, uint64_t time_ns,
		     struct error *err)
{
	const struct coverage *creator = hash_table_find(&taps->coverage, fork->parent_tid);

	taps->merged_ns = time_ns;
	if (!creator || creator->opened_ns < time_ns)
		return 0;

	int result = cover_thread(taps, fork->tid, creator->first_tap, false);

	return result < 0 ? explain(taps, result, taps->coverage.count, err) : 0;
}

void taps_follow_exit(struct taps *taps, uint32_t tid)
{
	hash_table_remove(&taps->coverage, tid);
}

bool taps_own_record(const struct taps *taps, const struct kernel_record *record)
{
	struct cursor body = record->body;
	uint64_t id;

	return cursor_skip(&body, body.left - sizeof(id)) && cursor_u64(&body, &id) &&
	       hash_table_find(&taps->tap_of_id, id);
}

const struct tap *taps_identify(struct taps *taps, const struct fed_record *fed,
				struct sample *sample)
{
	struct cursor body = fed->record.body;
	uint64_t id;
	const uint32_t *index =
		cursor_u64(&body, &id) ? hash_table_find(&taps->tap_of_id, id) : NULL;

	if (!index || !sample_parse(fed->record.body, &taps->taps.items[*index].attr, sample))
		return NULL;
	taps->received_samples++;
	taps->merged_ns = fed->time_ns;

	/* The copies of one hit lie side by side in a ring, and differ in their ids. */
	struct last_sample *last = &taps->last_samples[fed->cpu_index];

	if (last->tid == sample->tid && last->tap == *index && last->id != id)
		return NULL;
	*last = (struct last_sample){ sample->tid, *index, id };
	return fed->time_ns < taps->taps.items[*index].ready_ns ? NULL : &taps->taps.items[*index];
}
