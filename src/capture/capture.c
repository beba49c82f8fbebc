// SPDX-License-Identifier: GPL-2.0-only
/* A capture from its first step to its end; capture_setup.c gets it that far. */
#include "capture/capture.h"

#include "capture/capture_state.h"
#include "capture/target.h"
#include "util/clock.h"
#include "util/macros.h"

#define TICK_NS (100 * NS_PER_MS)

void capture_options_fini(struct capture_options *options)
{
	vector_fini(&options->pids);
	vector_fini(&options->allocators.definition_files);
	vector_fini(&options->allocators.libraries);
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
	vector_fini(&capture->early_events);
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
		return too_late ? 0 : capture_look_out(capture, fed, err);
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

	if (result || !capture->memory_calls)
		return result;
	return memory_calls_take(capture->memory_calls, fed, err);
}

static int merge(struct capture *capture, uint64_t *merged_ns, struct error *err)
{
	int result = feed_merge(capture->feed, take_record, capture, merged_ns, err);

	if (!result && !capture_is_over(capture))
		emitter_advance(&capture->emitter, MIN(*merged_ns, capture->stop_ns));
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
	/* While a tap is being replaced a hit makes several samples; the pacer allows for one. */
	if (capture->follower.allocators && !capture->pacer)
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
	result = result ?: cpu_watch_check(&capture->cpu_watch, true, &capture->emitter, err);
	while (!result && merged_ns != UINT64_MAX)
		result = merge(capture, &merged_ns, err);

	uint64_t missing = MAX(taps_missing_samples(capture->follower.taps),
			       capture->reported_losses + feed_unreported_losses(capture->feed));

	if (!result && missing > capture->reported_losses)
		result = report_loss(capture, missing - capture->reported_losses, err);
	if (!result && allocators && !capture->lookout)
		result = allocators_finish(allocators, err);
	capture->emitter.catalog->run.end_ns = capture->emitter.now_ns;
	return result;
}
