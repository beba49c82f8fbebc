// SPDX-License-Identifier: GPL-2.0-only
/* Opens a capture's stages, and puts the first taps on its target. */
#include <malloc.h>
#include <sys/resource.h>

#include "capture/capture_state.h"
#include "capture/target.h"
#include "util/clock.h"
#include "util/macros.h"
#include "util/text.h"

enum {
	HEAP_STEP_BYTES = 16 << 20,
	HIGHEST_NICE = -20,
	KERNEL_NAME_LENGTH = 15,
};

DEFINE_CLEANUP(struct capture *, capture_close)

static int keep_early_event(struct sink *sink, const struct event *event, struct error *err)
{
	struct capture *capture = container_of(sink, struct capture, waiting_room);

	return vector_push(&capture->early_events, *event) ? error_no_memory(err) : 0;
}

/* Setting up is no part of the run, so what it found happens at the run's first moment. */
static int begin_run(struct capture *capture, struct error *err)
{
	struct emitter *emitter = &capture->emitter;
	int result = 0;

	emitter->sink = capture->sink;
	emitter_advance(emitter, clock_now_ns());
	emitter->catalog->run.start_ns = emitter->now_ns;
	vector_for_each(event, &capture->early_events)
		result = result ?: emit(emitter, *event, err);
	vector_fini(&capture->early_events);
	return result;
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
	if (result)
		return result;
	return follower_open_taps(&capture->follower, options->target == TARGET_COMMAND, err);
}

static int attach(struct capture *capture, const pid_list *pids, enum process_origin origin,
		  struct error *err)
{
	int result = target_describe(capture->emitter.catalog, pids->items[0], err)
			     ?: taps_open(capture->follower.taps, pids, false, err);

	capture->main_pid = pids->items[0];
	vector_for_each(pid, pids)
		result = result ?: follower_adopt(&capture->follower, *pid, origin, err);
	return result ?: start_sampling(capture, err);
}

static int attach_to_given(struct capture *capture, struct error *err)
{
	CLEANUP(vector_fini) pid_list pids = { 0 };

	return target_resolve_pids(&capture->options->pids, &pids, err)
		       ?: attach(capture, &pids, PROCESS_ATTACHED, err);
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
int capture_look_out(struct capture *capture, const struct fed_record *fed, struct error *err)
{
	struct name_record name;

	if (!is_awaited(capture, &fed->record, &name))
		return 0;

	bool from_start = name.is_exec && (fed->record.misc & RECORD_THREAD_PAUSED);

	capture->awaiting = false;
	taps_free(TAKE(capture->lookout));
	int result = attach(capture, &(pid_list){ &name.pid, 1, 1 },
			    from_start ? PROCESS_LAUNCHED : PROCESS_ATTACHED, err);

	return result ?: begin_run(capture, err);
}

static int follow_command(struct capture *capture, const struct launch *launch, struct error *err)
{
	if (catalog_set_command(capture->emitter.catalog, capture->options->launch.command))
		return error_no_memory(err);
	capture->main_pid = launch->pid;
	return target_find_launched(&capture->follower, launch, err)
		       ?: start_sampling(capture, err);
}

static int watch_widely(struct capture *capture, struct error *err)
{
	char *cgroup = (char *)capture->options->cgroup;
	char *words[] = { cgroup ? "--cgroup" : "--all", cgroup, NULL };
	struct follower *follower = &capture->follower;

	if (catalog_set_command(capture->emitter.catalog, words))
		return error_no_memory(err);

	int result = taps_open(follower->taps, NULL, false, err);

	if (!result && cgroup)
		result = target_find_in_cgroup(follower, capture->cgroup_folder, err);
	else if (!result)
		result = target_find_on_machine(follower, err);
	return result ?: start_sampling(capture, err);
}

static int find_target(struct capture *capture, const struct launch *launch, struct error *err)
{
	switch (capture->options->target) {
	case TARGET_COMMAND:
		return follow_command(capture, launch, err);
	case TARGET_AWAITED:
		return start_lookout(capture, err);
	case TARGET_PIDS:
		return attach_to_given(capture, err);
	default:
		return watch_widely(capture, err);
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

/* Descriptors number taps × CPUs × threads, and this thread must keep up with all the targets'. */
static void take_what_is_allowed(void)
{
	struct rlimit limit;
	const int resources[] = { RLIMIT_NOFILE, RLIMIT_MEMLOCK };

	for (size_t i = 0; i < ARRAY_SIZE(resources); i++) {
		if (getrlimit(resources[i], &limit) == 0) {
			limit.rlim_cur = limit.rlim_max;
			setrlimit(resources[i], &limit);
		}
	}
	setpriority(PRIO_PROCESS, 0, HIGHEST_NICE);
}

/*
 * Before Linux 6.6 a page fault waits for any change to the address space. A drainer that waits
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
	result = cpu_watch_init(&capture->cpu_watch, capture->feed, follower->scope == TAP_THREADS,
				err);
	return result ?: add_task_tap(capture, err);
}

static enum tap_scope scope_of(enum target_kind target)
{
	if (target == TARGET_CGROUP)
		return TAP_CGROUP;
	return target == TARGET_MACHINE ? TAP_MACHINE : TAP_THREADS;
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
		.emitter = { catalog, &capture->waiting_room, clock_now_ns() },
		.sink = sink,
		.waiting_room = { .take = keep_early_event },
		.image_options = { .symbol_file = options->allocators.plan.symbol_file,
				   .debuginfod = options->debuginfod },
		.follower = { .tasks = &capture->tasks, .scope = scope_of(options->target) },
		.cgroup_folder = -1,
		.awaiting = options->target == TARGET_AWAITED,
		.stop_ns = UINT64_MAX,
	};
	catalog->run.mode = options->mode;
	take_what_is_allowed();
	grow_heap_in_large_steps();

	int result = options->cgroup
			     ? target_open_cgroup(options->cgroup, &capture->cgroup_folder, err)
			     : 0;

	result = result ?: open_stages(capture, err);
	result = result ?: find_target(capture, launch, err);
	result = result ?: start_pacing(capture, launch, err);
	if (!result && !capture->lookout)
		result = begin_run(capture, err);
	if (!result)
		*opened = TAKE(capture);
	return result;
}
