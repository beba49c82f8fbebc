// SPDX-License-Identifier: GPL-2.0-only
#include "capture/taps.h"

#include <sys/ioctl.h>
#include <sys/resource.h>

#include "capture/coverage.h"
#include "capture/openings.h"
#include "capture/procfs.h"
#include "util/clock.h"
#include "util/macros.h"

enum {
	/* A process that keeps making threads never settles; taps_follow_fork gets the rest. */
	MAX_THREAD_SCANS = 8,
	SPARE_DESCRIPTORS = 64,
	COMPARED_RAW_BYTES = 64,
};

/* A task needs each tap's latest step: see coverage.h. */
struct entry {
	struct tap tap;
	size_t step;
};

/* The sample last taken from one thread. */
struct last_sample {
	size_t cpu_index;
	uint32_t tap;
	uint64_t id;
	uint8_t raw[COMPARED_RAW_BYTES];
};

struct taps {
	struct feed *feed;
	enum tap_scope scope;
	int cgroup_folder;
	struct anchors *anchors;
	VECTOR(struct entry) entries;
	size_t step_count;
	struct openings openings;
	struct coverage coverage;
	uint64_t closed_ns;
	bool retiring;
	bool stopped;
	uint64_t received_samples;
	struct hash_table last_samples; /* by tid */
};

struct taps *taps_new(struct feed *feed, enum tap_scope scope, int cgroup_folder)
{
	struct taps *taps = calloc(1, sizeof(*taps));

	if (!taps)
		return NULL;
	taps->feed = feed;
	taps->scope = scope;
	taps->cgroup_folder = cgroup_folder;
	taps->openings = OPENINGS_EMPTY;
	taps->coverage = COVERAGE_EMPTY;
	taps->last_samples = HASH_TABLE_OF(struct last_sample);
	return taps;
}

void taps_disable(struct taps *taps)
{
	openings_disable(&taps->openings);
}

void taps_stop(struct taps *taps)
{
	for (enum opening_state state = 0; state < OPENING_CLOSED; state++)
		openings_close(&taps->openings, state);
	taps->stopped = true;
}

void taps_free(struct taps *taps)
{
	if (!taps)
		return;
	openings_fini(&taps->openings);
	vector_fini(&taps->entries);
	coverage_fini(&taps->coverage);
	hash_table_fini(&taps->last_samples);
	free(taps);
}

/* The kernel reports a loss with the next record that fits, and at the end none may come. */
uint64_t taps_missing_samples(const struct taps *taps)
{
	uint64_t counted = taps->openings.counted_samples;

	return counted - MIN(counted, taps->received_samples);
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
	tap.attr.sample_period = model->attr.sample_period ?: 1;
	tap.attr.sample_id_all = 1;
	tap.attr.disabled = 1;
	tap.attr.inherit = taps->scope == TAP_THREADS;
	tap.attr.use_clockid = 1;
	tap.attr.clockid = CLOCK_MONOTONIC;
	tap.ready_ns = UINT64_MAX;
	if (taps->anchors && tap.attr.type == PERF_TYPE_TRACEPOINT &&
	    anchors_add_tracepoint(taps->anchors, tap.attr.config))
		return error_no_memory(err);
	return vector_push(&taps->entries, (struct entry){ tap, taps->step_count++ })
		       ? error_no_memory(err)
		       : 0;
}

size_t taps_count(const struct taps *taps)
{
	return taps->entries.count;
}

size_t taps_cpu_count(const struct taps *taps)
{
	return feed_cpu_count(taps->feed);
}

static bool samples_every_hit(const struct tap *tap)
{
	return tap->handle && tap->attr.sample_period == 1;
}

/* It starts disabled, since a sample made before it has a ring would be lost. */
static int open_on_cpus(struct taps *taps, struct tap tap, struct opening model, int target)
{
	unsigned long flags = taps->scope == TAP_CGROUP ? PERF_FLAG_PID_CGROUP : 0;

	model.makes_samples = samples_every_hit(&tap);
	for (size_t i = 0; !taps->stopped && i < feed_cpu_count(taps->feed); i++) {
		int fd = openings_add(&taps->openings, model, &tap.attr, target,
				      feed_cpu(taps->feed, i), flags);

		if (fd == -ENODEV)
			continue; /* the CPU has gone offline */
		if (fd < 0)
			return fd;
		if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT,
			  feed_ring_descriptor(taps->feed, i, tap.ring)) ||
		    (tap.filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, tap.filter)) ||
		    (!tap.attr.enable_on_exec && !tap.switched_off &&
		     ioctl(fd, PERF_EVENT_IOC_ENABLE, 0)))
			return -errno;
	}
	return 0;
}

static int take_steps(struct taps *taps, size_t first_step, int target, bool at_exec)
{
	int result = 0;

	for (size_t index = 0; !result && index < taps->entries.count; index++) {
		struct entry entry = taps->entries.items[index];

		entry.tap.attr.enable_on_exec = at_exec && !entry.tap.switched_off;
		if (entry.step >= first_step)
			result = open_on_cpus(taps, entry.tap, (struct opening){ .tap = index },
					      target);
	}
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
	int fd =
		openings_add(&taps->openings, (struct opening){ .tap = NO_TAP }, &attr, tid, -1, 0);

	if (fd == -EINVAL && taps->anchors)
		anchors_start(taps->anchors);
	return fd >= 0 || fd == -EINVAL ? 0 : fd;
}

static int hold_in_place(struct taps *taps, uint32_t tid, bool has_taps)
{
	int result = has_taps ? 0 : forbid_swapping(taps, tid);

	return result || !taps->anchors ? result : anchors_hold(taps->anchors, tid);
}

/* Takes the steps from `first` on that the thread lacks. Returns 1 if there were any. */
static int cover_thread(struct taps *taps, uint32_t tid, size_t first, bool at_exec)
{
	first = MAX(first, coverage_steps_of(&taps->coverage, tid));
	if (first >= taps->step_count || taps->stopped)
		return 0;

	int result = hold_in_place(taps, tid, first) ?: take_steps(taps, first, tid, at_exec);

	if (coverage_note_thread(&taps->coverage, tid, first, taps->step_count, at_exec))
		return -ENOMEM;
	return result == -ESRCH ? 0 : result ?: 1;
}

static int explain(const struct taps *taps, int code, size_t threads, struct error *err)
{
	if (code == -EMFILE) {
		struct rlimit limit;
		size_t each = feed_cpu_count(taps->feed) * taps->entries.count + 1;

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
			return explain(taps, result, taps->coverage.threads.count + 1, err);
		settled = true;
		vector_for_each(tid, &tids) {
			result = cover_thread(taps, *tid, taps->coverage.overall.count, at_exec);
			if (result < 0)
				return explain(taps, result,
					       MAX(tids.count, taps->coverage.threads.count), err);
			settled &= !result;
		}
	}
	return 0;
}

int taps_open(struct taps *taps, const pid_list *pids, bool at_exec, struct error *err)
{
	int result = 0;

	if (taps->scope == TAP_THREADS) {
		vector_for_each(pid, pids)
			result = result ?: cover_process(taps, *pid, at_exec, err);
	} else {
		result = take_steps(taps, taps->coverage.overall.count,
				    taps->scope == TAP_CGROUP ? taps->cgroup_folder : -1, false);
		if (result)
			result = explain(taps, result, 1, err);
	}
	coverage_note_all(&taps->coverage, taps->step_count);
	vector_for_each(entry, &taps->entries)
		if (!result)
			entry->tap.ready_ns =
				MIN(entry->tap.ready_ns, taps->coverage.overall.sure_ns);
	return result;
}

bool taps_can_vary(const struct taps *taps)
{
	return taps->scope == TAP_THREADS;
}

int taps_open_variant(struct taps *taps, size_t index, uint32_t tid, uint32_t stack_bytes,
		      const char *filter)
{
	struct tap variant = taps->entries.items[index].tap;

	variant.attr.inherit = 0;
	variant.attr.sample_stack_user = stack_bytes;
	variant.filter = filter;
	return open_on_cpus(taps, variant, (struct opening){ .tap = index, .variant_tid = tid },
			    tid);
}

void taps_drop_variants(struct taps *taps, size_t index, uint32_t tid)
{
	vector_for_each(opening, &taps->openings.list)
		if (opening->tap == index && opening->variant_tid == tid &&
		    opening->state == OPENING_WANTED)
			opening->state = OPENING_UNWANTED;
}

int taps_reopen(struct taps *taps, size_t index, const char *filter, const pid_list *pids)
{
	size_t older_count = taps->openings.list.count;
	struct error ignored;

	taps->entries.items[index].tap.filter = filter;
	taps->entries.items[index].step = taps->step_count++;

	int result = taps_open(taps, pids, false, &ignored);

	for (size_t i = 0; !result && i < older_count; i++) {
		struct opening *opening = &taps->openings.list.items[i];

		if (opening->tap == index &&
		    opening->state == (opening->variant_tid ? OPENING_UNWANTED : OPENING_WANTED))
			opening->state = OPENING_REPLACED;
	}
	taps->retiring = true;
	return result;
}

void taps_retire(struct taps *taps, uint64_t merged_ns)
{
	/* Until then a child may yet turn up that has only the replaced descriptors. */
	if (!coverage_is_whole(&taps->coverage, merged_ns) || !taps->retiring ||
	    merged_ns <= taps->closed_ns)
		return;
	openings_forget_closed(&taps->openings);
	openings_close(&taps->openings, OPENING_REPLACED);
	taps->closed_ns = clock_now_ns();
	taps->retiring = false;
}

const struct tap *taps_heaviest(const struct taps *taps)
{
	vector_for_each(entry, &taps->entries)
		if (entry->tap.attr.sample_stack_user)
			return &entry->tap;
	return NULL;
}

void taps_switch(struct taps *taps, const void *context, bool on)
{
	for (size_t index = 0; index < taps->entries.count; index++) {
		struct tap *tap = &taps->entries.items[index].tap;

		if (tap->context != context)
			continue;
		tap->switched_off = !on;
		openings_switch(&taps->openings, index, on);
	}
}

int taps_follow_fork(struct taps *taps, const struct task_record *fork, uint64_t time_ns,
		     struct error *err)
{
	if (taps->scope != TAP_THREADS)
		return 0;

	int result = cover_thread(taps, fork->tid,
				  coverage_see_fork(&taps->coverage, fork, time_ns), false);

	return result < 0 ? explain(taps, result, taps->coverage.threads.count, err) : 0;
}

void taps_follow_exit(struct taps *taps, uint32_t tid)
{
	coverage_see_exit(&taps->coverage, tid);
	hash_table_remove(&taps->last_samples, tid);
}

bool taps_own_record(const struct taps *taps, const struct kernel_record *record)
{
	struct cursor body = record->body;
	uint64_t id;

	return cursor_skip(&body, body.left - sizeof(id)) && cursor_u64(&body, &id) &&
	       openings_tap_of(&taps->openings, id) != NO_TAP;
}

/* The copies of one hit follow one another, and differ only in their ids and times. */
static bool is_copy(struct taps *taps, size_t cpu_index, uint32_t tap, const struct sample *sample)
{
	bool first;
	struct last_sample *last = hash_table_insert(&taps->last_samples, sample->tid, &first);
	size_t size = MIN(sample->raw.left, sizeof(last->raw));

	if (!last)
		return false;
	if (!first && last->cpu_index == cpu_index && last->tap == tap && last->id != sample->id &&
	    (!size || !memcmp(last->raw, sample->raw.at, size)))
		return true;
	last->cpu_index = cpu_index;
	last->tap = tap;
	last->id = sample->id;
	if (size)
		memcpy(last->raw, sample->raw.at, size);
	return false;
}

const struct tap *taps_identify(struct taps *taps, const struct fed_record *fed,
				struct sample *sample)
{
	struct cursor body = fed->record.body;
	uint64_t id;
	uint32_t index = cursor_u64(&body, &id) ? openings_tap_of(&taps->openings, id) : NO_TAP;

	if (index == NO_TAP)
		return NULL;

	const struct tap *tap = &taps->entries.items[index].tap;

	if (!sample_parse(fed->record.body, &tap->attr, sample))
		return NULL;
	taps->received_samples += samples_every_hit(tap);
	/* A system call's or a fault's sample could come from within a fork; a uprobe's cannot. */
	if (tap->attr.exclude_kernel)
		coverage_see_sample(&taps->coverage, sample->tid, fed->time_ns);
	if (is_copy(taps, fed->cpu_index, index, sample) || fed->time_ns < tap->ready_ns)
		return NULL;
	return tap;
}
