// SPDX-License-Identifier: GPL-2.0-only
#include "capture/follower.h"

#include "capture/procfs.h"
#include "util/clock.h"
#include "util/text.h"
#include "util/units.h"

/* A walk over the mappings of one process. */
struct survey {
	struct follower *follower;
	bool ran_unwatched; /* the thread was not paused at the mapping, so it may have used it */
	size_t mappings;
	bool probed;
};

void follower_fini(struct follower *follower)
{
	candidates_fini(&follower->candidates);
}

static bool is_foreign(uint32_t pid)
{
	/* Tasks outside our pid namespace have the number 0. */
	return !pid || pid == (uint32_t)getpid();
}

/* Returns 1 if the file, which may be -1, holds a probed allocator. */
static int examine(struct follower *follower, const struct mapping_record *mapping, int fd,
		   struct error *err)
{
	if (!follower->allocators)
		return 1;
	return fd < 0 ? 0 : allocators_examine(follower->allocators, fd, mapping->path, err);
}

static int survey_mapping(void *context, const struct mapping_record *mapping, struct error *err)
{
	struct survey *survey = context;
	struct follower *follower = survey->follower;
	CLEANUP(close) int fd = procfs_open_mapped_file(mapping);
	int probed = examine(follower, mapping, fd, err);

	survey->mappings++;
	survey->probed |= probed > 0;
	if (probed < 0)
		return probed;
	if (fd < 0 && follower->allocators && tasks_process(follower->tasks, mapping->pid) &&
	    allocators_await(follower->allocators, mapping) &&
	    (survey->ran_unwatched || procfs_is_running(mapping->tid)))
		probed = emit_warning(
			follower->tasks->emitter, true, err,
			"cannot open '%s', which the target maps; if it holds an allocator, those calls are missing",
			mapping->path);
	return probed < 0 ? probed : tasks_map(follower->tasks, mapping, fd, err);
}

/* A main thread that has ended shows no mappings, so another is asked. */
static int survey_process(struct survey *survey, uint32_t pid, const pid_list *tids,
			  struct error *err)
{
	int result = 0;

	vector_for_each(tid, tids)
		if (!result && !survey->mappings)
			result = procfs_walk_mappings(pid, *tid, survey_mapping, survey, err);
	return result;
}

static int adopt_thread(struct follower *follower, uint32_t pid, uint32_t tid, struct error *err)
{
	struct procfs_status status;

	if (!procfs_is_running(tid) || procfs_status(tid, &status))
		return 0;
	return tasks_name(follower->tasks, &(struct name_record){ pid, tid, status.name, false },
			  err);
}

int follower_adopt(struct follower *follower, uint32_t pid, enum process_origin origin,
		   struct error *err)
{
	CLEANUP(vector_fini) pid_list tids = { 0 };
	struct survey survey = { .follower = follower };
	struct procfs_status status;

	if (is_foreign(pid) || tasks_process(follower->tasks, pid) || procfs_status(pid, &status) ||
	    procfs_threads(pid, &tids))
		return 0;
	candidates_remove(&follower->candidates, pid);

	int result = tasks_add_process(follower->tasks, pid, status.name, origin, err)
			     ?: survey_process(&survey, pid, &tids, err);

	vector_for_each(tid, &tids)
		result = result ?: adopt_thread(follower, pid, *tid, err);
	if (!result && !tasks_process(follower->tasks, pid)->thread_count && !follower->started)
		return tasks_end_process(follower->tasks, pid, err);
	return result;
}

int follower_adopt_if_probed(struct follower *follower, uint32_t pid, struct error *err)
{
	CLEANUP(vector_fini) pid_list tids = { 0 };
	struct survey survey = { .follower = follower };

	if (is_foreign(pid) || procfs_threads(pid, &tids))
		return 0;

	int result = survey_process(&survey, pid, &tids, err);

	/* Even root may be denied a look at some processes. */
	if (result == -EACCES || result == -EPERM)
		return 0;
	return result || !survey.probed || !survey.mappings
		       ? result
		       : follower_adopt(follower, pid, PROCESS_ATTACHED, err);
}

/* Returns 1 if there were new allocators. */
static int open_taps(struct follower *follower, bool at_exec, struct error *err)
{
	CLEANUP(vector_fini) pid_list pids = { 0 };
	int added = follower->allocators
			    ? allocators_commit(follower->allocators, follower->taps, err)
			    : 0;

	if (added < 0 || (!added && follower->started))
		return added;
	if (tasks_list_processes(follower->tasks, &pids))
		return error_no_memory(err);

	int result = taps_open(follower->taps, &pids, at_exec, err);

	if (!result && added)
		result = allocators_commit(follower->allocators, follower->taps, err);
	return result ?: added;
}

int follower_open_taps(struct follower *follower, bool at_exec, struct error *err)
{
	int result = open_taps(follower, at_exec, err);

	follower->started = true;
	return result < 0 ? result : 0;
}

/* Trouble with a latecomer is no reason to lose the recording. */
static int warn_instead(struct follower *follower, int result, struct error *err)
{
	struct error cause = *err;

	if (result >= 0 || result == -ENOMEM)
		return result;
	return emit_warning(follower->tasks->emitter, true, err, "some calls are missing: %s%s%s",
			    cause.message, cause.remedy[0] ? "; " : "", cause.remedy);
}

/* `what` names the cause, and `paused` tells whether its thread has waited for this. */
static int probe_latecomer(struct follower *follower, const char *what, bool paused,
			   struct error *err)
{
	struct emitter *emitter = follower->tasks->emitter;
	int result = warn_instead(follower, open_taps(follower, false, err), err);
	struct quantity delay = units_duration(clock_now_ns() - emitter->now_ns);

	if (result <= 0)
		return result;
	if (paused)
		return emit_warning(
			emitter, false, err,
			"the allocator in '%s' appeared late and was probed after a gap of %s, for which its thread was paused",
			what, delay.text);
	return emit_warning(
		emitter, true, err,
		"the allocator in '%s' appeared late and was probed after a gap of %s; calls in that gap are missing",
		what, delay.text);
}

int follower_adopt_stranger(struct follower *follower, uint32_t pid, struct error *err)
{
	struct tasks *tasks = follower->tasks;

	if (is_foreign(pid))
		return 0;

	int result = follower_adopt(follower, pid, PROCESS_ATTACHED, err);

	result = warn_instead(follower, result, err);
	result = result ?: tasks_add_process(tasks, pid, NULL, PROCESS_ATTACHED, err);
	if (result)
		return result;
	return probe_latecomer(
		follower, catalog_string(tasks->emitter->catalog, tasks_process(tasks, pid)->name),
		false, err);
}

static int promote(struct follower *follower, const struct candidate *candidate, uint32_t pid,
		   struct error *err)
{
	struct survey survey = { .follower = follower };
	int result = tasks_add_process(follower->tasks, pid, candidate->name, PROCESS_LAUNCHED, err)
			     ?: tasks_add_thread(follower->tasks, pid, pid, err);

	vector_for_each(mapping, &candidate->mappings)
		result = result ?: survey_mapping(&survey, mapping, err);
	candidates_remove(&follower->candidates, pid);
	return result;
}

static int take_mapping(struct follower *follower, const struct mapping_record *mapping,
			bool paused, struct error *err)
{
	struct survey survey = { .follower = follower, .ran_unwatched = !paused };
	int result = warn_instead(follower, survey_mapping(&survey, mapping, err), err)
			     ?: probe_latecomer(follower, mapping->path, paused, err);

	if (result || tasks_process(follower->tasks, mapping->pid))
		return result;
	if (candidates_map(&follower->candidates, mapping))
		return error_no_memory(err);
	if (follower->scope == TAP_MACHINE && !survey.probed)
		return 0;

	const struct candidate *candidate = candidates_find(&follower->candidates, mapping->pid);

	if (candidate)
		return promote(follower, candidate, mapping->pid, err);
	return follower_adopt_stranger(follower, mapping->pid, err)
		       ?: tasks_add_thread(follower->tasks, mapping->pid, mapping->tid, err);
}

static int take_name(struct follower *follower, const struct name_record *name, struct error *err)
{
	if (!name->is_exec || tasks_process(follower->tasks, name->pid))
		return tasks_name(follower->tasks, name, err);
	if (follower->scope == TAP_MACHINE)
		return candidates_add(&follower->candidates, name) ? error_no_memory(err) : 0;
	return tasks_add_process(follower->tasks, name->pid, name->name, PROCESS_LAUNCHED, err)
		       ?: tasks_add_thread(follower->tasks, name->pid, name->tid, err);
}

static int take_fork(struct follower *follower, const struct task_record *fork, uint64_t time_ns,
		     struct error *err)
{
	int result = tasks_fork(follower->tasks, fork, err);

	if (result)
		return result;
	return warn_instead(follower, taps_follow_fork(follower->taps, fork, time_ns, err), err);
}

static int take_exit(struct follower *follower, const struct task_record *exit, struct error *err)
{
	const struct thread *thread = tasks_thread(follower->tasks, exit->tid);
	struct emitter *emitter = follower->tasks->emitter;
	int result = 0;

	/* The kernel also reports an exit when it takes the events off a process. */
	if (follower->scope == TAP_THREADS && thread && thread->process->thread_count == 1 &&
	    procfs_is_running(exit->tid))
		result = emit_warning(
			emitter, true, err,
			"process %u ran a set-user-ID or unreadable program, which the kernel hides from its tracer: attach to it with sudo and -p",
			exit->pid);
	if (exit->tid == exit->pid)
		candidates_remove(&follower->candidates, exit->pid);
	taps_follow_exit(follower->taps, exit->tid);
	return result ?: tasks_end_thread(follower->tasks, exit->tid, err);
}

int follower_take(struct follower *follower, const struct fed_record *fed, struct error *err)
{
	const struct kernel_record *record = &fed->record;
	struct mapping_record mapping;
	struct name_record name;
	struct task_record task;

	if (record->type == PERF_RECORD_MMAP2 && mapping_record_parse(record, &mapping) &&
	    mapping.executable && !is_foreign(mapping.pid))
		return take_mapping(follower, &mapping, record->misc & RECORD_THREAD_PAUSED, err);
	if (record->type == PERF_RECORD_COMM && name_record_parse(record, &name) &&
	    !is_foreign(name.pid))
		return take_name(follower, &name, err);
	if (record->type == PERF_RECORD_EXIT && task_record_parse(record->body, &task))
		return take_exit(follower, &task, err);
	if (record->type == PERF_RECORD_FORK && task_record_parse(record->body, &task))
		return take_fork(follower, &task, fed->time_ns, err);
	return 0;
}

int follower_thread_of(struct follower *follower, const struct sample *sample,
		       struct thread **thread, struct error *err)
{
	*thread = tasks_thread(follower->tasks, sample->tid);
	if (*thread || is_foreign(sample->pid))
		return 0;

	int result = tasks_process(follower->tasks, sample->pid)
			     ? 0
			     : follower_adopt_stranger(follower, sample->pid, err);

	result = result ?: tasks_add_thread(follower->tasks, sample->pid, sample->tid, err);
	*thread = tasks_thread(follower->tasks, sample->tid);
	return result;
}
