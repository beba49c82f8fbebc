// SPDX-License-Identifier: GPL-2.0-only
#include "capture/capture.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/resource.h>

#include "capture/census.h"
#include "capture/cpu_watch.h"
#include "capture/memory_calls.h"
#include "capture/pacer.h"
#include "capture/target.h"
#include "util/clock.h"
#include "util/text.h"

#define TICK_NS (100 * NS_PER_MS)

enum {
	HEAP_STEP_BYTES = 16 << 20,
	HIGHEST_NICE = -20,
	KERNEL_NAME_LENGTH = 15,
};

struct capture {
	const struct capture_options *options;
	struct emitter emitter;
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

DEFINE_CLEANUP(struct capture *, capture_close)

void capture_options_fini(struct capture_options *options)
{
	vector_fini(&options->pids);
	vector_fini(&options->allocators.definition_files);
	vector_fini(&options->allocators.libraries);
}

static bool is_awaited(const struct capture *capture, const struct kernel_record *record,
		       struct name_record *name)
{
	return record->type == PERF_RECORD_COMM && name_record_parse(record, name) &&
	       name->pid == name->tid && name->pid && name->pid != (uint32_t)getpid() &&
	       !strncmp(name->name, text_file_name(capture->options->awaited_name),
			KERNEL_NAME_LENGTH);
}

/* A thread that is about to run an allocator without probes waits for them. */
static uint32_t thread_to_pause(void *context, const struct kernel_record *record)
{
	struct capture *capture = context;
	struct allocators *allocators = capture->follower.allocators;
	struct mapping_record mapping;
	struct name_record name;

	anchors_notice(capture->anchors, record);
	if (capture->awaiting && is_awaited(capture, record, &name))
		return name.tid;
	if (record->type != PERF_RECORD_MMAP2 || !allocators ||
	    capture->follower.scope == TAP_MACHINE || !mapping_record_parse(record, &mapping) ||
	    mapping.pid == (uint32_t)getpid())
		return 0;
	return allocators_await(allocators, &mapping) ? mapping.tid : 0;
}

static struct tap quiet_tap(enum ring_kind ring)
{
	return (struct tap){ .attr = { .type = PERF_TYPE_SOFTWARE,
				       .config = PERF_COUNT_SW_DUMMY,
				       .exclude_kernel = 1 },
			     .ring = ring };
}

static int add_task_tap(struct capture *capture, struct error *err)
{
	struct tap tap = quiet_tap(RING_TASKS);

	tap.attr.task = tap.attr.comm = tap.attr.comm_exec = tap.attr.mmap = tap.attr.mmap2 = 1;
	return taps_add(capture->follower.taps, &tap, err);
}

/* Adds the taps that are asked for, and opens them with those of the allocators. */
static int start_sampling(struct capture *capture, struct error *err)
{
	const struct capture_options *options = capture->options;
	struct tap switches = quiet_tap(RING_SAMPLES);
	int result = 0;

	switches.attr.context_switch = 1;
	if (options->switches)
		result = taps_add(capture->follower.taps, &switches, err);
	if (!result && (options->mappings || options->mode == MODE_GROWTH))
		result = memory_calls_new(options->mode, &capture->tasks, capture->follower.taps,
					  &capture->memory_calls, err);
	return result
		       ?: follower_open_taps(&capture->follower, options->target == TARGET_COMMAND,
					     err);
}

static int attach(struct capture *capture, const pid_list *pids, enum process_origin origin,
		  struct error *err)
{
	int result = taps_open(capture->follower.taps, pids, false, err);

	capture->main_pid = pids->items[0];
	vector_for_each(pid, pids)
		result = result ?: follower_adopt(&capture->follower, *pid, origin, err);
	return result ?: start_sampling(capture, err);
}

static int attach_to_given(struct capture *capture, struct error *err)
{
	CLEANUP(vector_fini) pid_list pids = { 0 };

	return target_resolve_pids(&capture->options->pids, &pids, err) ?:
	       target_describe(capture->emitter.catalog, pids.items[0], err) ?:
	       attach(capture, &pids, PROCESS_ATTACHED, err);
}

static int start_lookout(struct capture *capture, struct error *err)
{
	struct tap tap = quiet_tap(RING_TASKS);

	tap.attr.comm = tap.attr.comm_exec = 1;
	capture->lookout = taps_new(capture->feed, TAP_MACHINE, -1);
	if (!capture->lookout)
		return error_no_memory(err);
	return taps_add(capture->lookout, &tap, err)
		       ?: taps_open(capture->lookout, NULL, false, err);
}

/* A process that was paused inside its exec is recorded from its first instruction. */
static int look_out(struct capture *capture, const struct fed_record *fed, struct error *err)
{
	struct name_record name;

	if (!is_awaited(capture, &fed->record, &name))
		return 0;

	bool from_start = name.is_exec && (fed->record.misc & RECORD_THREAD_PAUSED);

	capture->awaiting = false;
	taps_free(TAKE(capture->lookout));
	capture->emitter.catalog->run.start_ns = capture->emitter.now_ns;
	return target_describe(capture->emitter.catalog, name.pid, err)
		       ?: attach(capture, &(pid_list){ &name.pid, 1, 1 },
				 from_start ? PROCESS_LAUNCHED : PROCESS_ATTACHED, err);
}

static int set_command(struct capture *capture, char *const *words, struct error *err)
{
	return catalog_set_command(capture->emitter.catalog, words) ? error_no_memory(err) : 0;
}

static int find_target(struct capture *capture, const struct launch *launch, struct error *err)
{
	const struct capture_options *options = capture->options;
	struct follower *follower = &capture->follower;

	switch (options->target) {
	case TARGET_COMMAND:
		capture->main_pid = launch->pid;
		return set_command(capture, options->launch.command, err) ?: target_find_launched(follower, launch, err) ?: start_sampling(capture, err);
	case TARGET_AWAITED:
		return start_lookout(capture, err);
	case TARGET_CGROUP:
		return set_command(capture, (char *[]){ "--cgroup", (char *)options->cgroup, NULL }, err) ?:
		       taps_open(follower->taps, NULL, false, err) ?:
		       target_find_in_cgroup(follower, capture->cgroup_folder, err) ?: start_sampling(capture, err);
	case TARGET_MACHINE:
		return set_command(capture, (char *[]){ "--all", NULL }, err) ?: taps_open(follower->taps, NULL, false, err) ?:
		       target_find_on_machine(follower, err) ?: start_sampling(capture, err);
	default:
		return attach_to_given(capture, err);
	}
}

static int start_pacing(struct capture *capture, const struct launch *launch, struct error *err)
{
	const struct tap *tap = taps_heaviest(capture->follower.taps);
	CLEANUP(vector_fini) pid_list pids = { 0 };

	if (!tap || capture->options->unpaced || feed_is_real_time(capture->feed) ||
	    capture->follower.scope != TAP_THREADS ||
	    (launch->pid && program_changes_credentials(launch->path, launch->uid, launch->gid)))
		return 0;
	if (tasks_list_processes(&capture->tasks, &pids))
		return error_no_memory(err);
	return pacer_new(capture->feed, capture->anchors, &tap->attr, &pids, &capture->pacer, err);
}

static int stop_pacing(struct capture *capture, struct error *err)
{
	uint32_t denied_pid = capture->pacer ? pacer_denied_pid(capture->pacer) : 0;

	pacer_free(TAKE(capture->pacer));
	if (!denied_pid)
		return 0;
	return emit_warning(
		&capture->emitter, false, err,
		"process %u ran a set-user-ID program, which gains no privilege while memprobe paces it: record with --no-pacing or with sudo",
		denied_pid);
}

/* Descriptors number taps × CPUs × threads, and this thread must keep up with all the targets'. */
static void take_what_is_allowed(void)
{
	struct rlimit limit;
	const int resources[] = { RLIMIT_NOFILE, RLIMIT_MEMLOCK };

	for (size_t i = 0; i < sizeof(resources) / sizeof(*resources); i++) {
		if (getrlimit(resources[i], &limit) == 0) {
			limit.rlim_cur = limit.rlim_max;
			setrlimit(resources[i], &limit);
		}
	}
	setpriority(PRIO_PROCESS, 0, HIGHEST_NICE);
}

/*
 * Before Linux 6.4 a page fault waits for any change to the address space. A drainer that waits
 * lets its CPU's ring overflow, so the heap grows seldom and by much.
 */
static void grow_heap_in_large_steps(void)
{
	mallopt(M_TOP_PAD, HEAP_STEP_BYTES);
	mallopt(M_MMAP_THRESHOLD, HEAP_STEP_BYTES);
}

static int open_stages(struct capture *capture, struct error *err)
{
	const struct capture_options *options = capture->options;
	struct follower *follower = &capture->follower;
	struct pause_policy policy = { follower->scope != TAP_MACHINE, thread_to_pause, capture };

	capture->anchors = anchors_new();
	if (!capture->anchors)
		return error_no_memory(err);

	int result = tasks_init(&capture->tasks, &capture->emitter, &capture->image_options, err);

	if (!result && options->mode == MODE_EXACT)
		result = allocators_new(&options->allocators, &capture->tasks,
					&follower->allocators, err);
	result = result ?: feed_open(&policy, &capture->feed, err);
	if (result)
		return result;
	follower->taps = taps_new(capture->feed, follower->scope, capture->cgroup_folder);
	if (!follower->taps)
		return error_no_memory(err);
	if (follower->allocators)
		taps_use_anchors(follower->taps, capture->anchors);
	return cpu_watch_init(&capture->cpu_watch, capture->feed, follower->scope == TAP_THREADS,
			      err)
		       ?: add_task_tap(capture, err);
}

int capture_open(const struct capture_options *options, const struct launch *launch,
		 struct catalog *catalog, struct sink *sink, struct capture **opened,
		 struct error *err)
{
	CLEANUP(capture_close) struct capture *capture = malloc(sizeof(*capture));

	if (!capture)
		return error_no_memory(err);
	*capture = (struct capture){
		.options = options,
		.emitter = { catalog, sink, clock_now_ns() },
		.image_options = { .symbol_file = options->allocators.plan.symbol_file,
				   .debuginfod = options->debuginfod },
		.follower = { .tasks = &capture->tasks,
			      .scope = options->target == TARGET_CGROUP	   ? TAP_CGROUP
				       : options->target == TARGET_MACHINE ? TAP_MACHINE
									   : TAP_THREADS },
		.cgroup_folder = options->cgroup
					 ? open(options->cgroup, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
					 : -1,
		.awaiting = options->target == TARGET_AWAITED,
		.stop_ns = UINT64_MAX,
	};
	if (options->cgroup && capture->cgroup_folder < 0) {
		error_set(err, errno, "cannot open the cgroup '%s'", options->cgroup);
		return error_remedy(
			err,
			"name a folder under /sys/fs/cgroup; /proc/PID/cgroup shows a process's own");
	}
	catalog->run.mode = options->mode;
	take_what_is_allowed();
	grow_heap_in_large_steps();

	int result = open_stages(capture, err);

	catalog->run.start_ns = capture->emitter.now_ns = clock_now_ns();
	result = result ?: find_target(capture, launch, err) ?: start_pacing(capture, launch, err);

	if (!result)
		*opened = TAKE(capture);
	return result;
}

void capture_close(struct capture *capture)
{
	if (!capture)
		return;
	pacer_free(capture->pacer);
	taps_free(capture->lookout);
	taps_free(capture->follower.taps);
	feed_close(capture->feed);
	anchors_free(capture->anchors);
	cpu_watch_fini(&capture->cpu_watch);
	allocators_free(capture->follower.allocators);
	memory_calls_free(capture->memory_calls);
	follower_fini(&capture->follower);
	census_fini(&capture->census);
	tasks_fini(&capture->tasks);
	cleanup_close(&capture->cgroup_folder);
	free(capture);
}

static int report_loss(struct capture *capture, uint64_t count, struct error *err)
{
	capture->reported_losses += count;
	pairing_forget_calls(capture->tasks.pairing);
	return emit(&capture->emitter, (struct event){ .kind = EVENT_LOSS, .amount = count }, err);
}

static int take_switch(struct capture *capture, const struct kernel_record *record,
		       struct error *err)
{
	struct event event = { .kind = EVENT_SWITCH, .thread_state = THREAD_RUNNING };
	struct cursor body = record->body;

	if (record->misc & PERF_RECORD_MISC_SWITCH_OUT)
		event.thread_state = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT
					     ? THREAD_PREEMPTED
					     : THREAD_WAITING;
	/* The wide form starts with the other task's ids. */
	if (!cursor_skip(&body, record->type == PERF_RECORD_SWITCH_CPU_WIDE ? 8 : 0) ||
	    !cursor_u32(&body, &event.pid) || !cursor_u32(&body, &event.tid) ||
	    !tasks_thread(&capture->tasks, event.tid))
		return 0;
	return emit(&capture->emitter, event, err);
}

static int take_sample(struct capture *capture, const struct fed_record *fed, struct error *err)
{
	struct sample sample;
	const struct tap *found = taps_identify(capture->follower.taps, fed, &sample);

	if (!found || fed->time_ns > capture->stop_ns)
		return 0;

	/* Adopting a thread may add taps, which moves them. */
	typeof(found->handle) handle = found->handle;
	void *context = found->context;
	struct thread *thread;
	int result = follower_thread_of(&capture->follower, &sample, &thread, err);

	return result || !thread ? result : handle(context, thread, &sample, err);
}

static int take_record(void *context, const struct fed_record *fed, struct error *err)
{
	struct capture *capture = context;
	const struct kernel_record *record = &fed->record;
	bool too_late = fed->time_ns > capture->stop_ns;
	uint64_t count;

	if (!too_late)
		emitter_advance(&capture->emitter, fed->time_ns);
	if (record->type == PERF_RECORD_SAMPLE)
		return take_sample(capture, fed, err);
	if (capture->lookout)
		return too_late ? 0 : look_out(capture, fed, err);
	if (record->type == PERF_RECORD_LOST)
		return loss_record_parse(record->body, &count) ? report_loss(capture, count, err)
							       : 0;
	if (too_late)
		return 0;
	if (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE)
		return take_switch(capture, record, err);
	if (capture->options->target == TARGET_AWAITED &&
	    !taps_own_record(capture->follower.taps, record))
		return 0;

	int result = anchors_review(capture->anchors, record, &capture->emitter, err)
			     ?: follower_take(&capture->follower, fed, err);

	return result || !capture->memory_calls
		       ? result
		       : memory_calls_take(capture->memory_calls, fed, err);
}

static int merge(struct capture *capture, uint64_t *merged_ns, struct error *err)
{
	int result = feed_merge(capture->feed, take_record, capture, merged_ns, err);

	if (!result && !capture_is_over(capture))
		emitter_advance(&capture->emitter,
				*merged_ns < capture->stop_ns ? *merged_ns : capture->stop_ns);
	return result;
}

int capture_step(struct capture *capture, struct error *err)
{
	bool awaiting = capture->lookout;
	uint64_t merged_ns;

	feed_wait(capture->feed);

	int result = merge(capture, &merged_ns, err);

	if (result || awaiting)
		return result;
	taps_retire(capture->follower.taps, merged_ns);
	if (capture->follower.allocators)
		allocators_adjust(capture->follower.allocators);
	result = census_take(&capture->census, &capture->tasks, err)
			 ?: cpu_watch_check(&capture->cpu_watch, false, &capture->emitter, err);
	if (result || clock_now_ns() < capture->next_tick_ns)
		return result;
	capture->next_tick_ns = clock_now_ns() + TICK_NS;
	/* A process that is moved into the cgroup makes no record of that. */
	if (capture->options->target == TARGET_CGROUP &&
	    clock_now_ns() - capture->emitter.now_ns < 2 * TICK_NS)
		result = target_find_in_cgroup(&capture->follower, capture->cgroup_folder, err);
	return result ?: sink_tick(capture->emitter.sink, capture->emitter.now_ns, err);
}

uint32_t capture_main_pid(const struct capture *capture)
{
	return capture->main_pid;
}

bool capture_has_survivors(const struct capture *capture)
{
	hash_table_for_each(struct thread, thread, &capture->tasks.threads)
		if (procfs_is_running(thread->caller.tid))
			return true;
	return false;
}

bool capture_is_over(const struct capture *capture)
{
	return capture->main_pid && !capture->tasks.processes.count;
}

int capture_warn(struct capture *capture, bool incomplete, const char *text, struct error *err)
{
	return emit_warning(&capture->emitter, incomplete, err, "%s", text);
}

int capture_finish(struct capture *capture, struct error *err)
{
	struct allocators *allocators = capture->follower.allocators;
	uint64_t merged_ns = 0;
	capture->stop_ns = clock_now_ns();
	taps_disable(capture->follower.taps);

	int result = stop_pacing(capture, err);

	taps_stop(capture->follower.taps);
	feed_stop(capture->feed);
	anchors_release(capture->anchors);
	result = cpu_watch_check(&capture->cpu_watch, true, &capture->emitter, err);
	while (!result && merged_ns != UINT64_MAX)
		result = merge(capture, &merged_ns, err);

	uint64_t missing = taps_missing_samples(capture->follower.taps);

	if (!result && missing > capture->reported_losses)
		result = report_loss(capture, missing - capture->reported_losses, err);
	if (!result && allocators && !capture->lookout)
		result = allocators_finish(allocators, err);
	capture->emitter.catalog->run.end_ns = capture->emitter.now_ns;
	return result;
}
