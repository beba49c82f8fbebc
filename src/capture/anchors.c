// SPDX-License-Identifier: GPL-2.0-only
/*
 * A task that inherits all of its creator's events is a clone, and the scheduler swaps the events
 * of clones instead of switching them. But a process has breakpoints only while an event made for
 * one of its threads exists, so a task that exits with another's events silently takes those away.
 *
 * An anchor is an event that is not inherited. A task that has one swaps no more, and those that it
 * creates are not clones. Drainers anchor each new task as they see it, nearly always before it can
 * create another. When they are late, the two may have swapped already, so both also get keepers:
 * disabled events on the probes themselves, which hold or restore their breakpoints. Calls can then
 * be missing only if one of a family of clones exited before another had its keepers.
 */
#include "capture/anchors.h"

#include <stdatomic.h>
#include <sys/syscall.h>

#include "capture/drainer_lock.h"
#include "util/cleanup.h"
#include "util/clock.h"
#include "util/hash_table.h"

#define NEVER UINT64_MAX
/* A fork inherits events early and makes its record late, so an anchor may fall between. */
#define LONGEST_FORK_NS (50 * NS_PER_MS)

struct task {
	int anchor;
	VECTOR(int) keepers; /* by tracepoint */
	uint64_t anchored_ns;
	uint64_t kept_ns;
	uint64_t exit_ns;
	bool is_clone;
	uint64_t family; /* of clones, as reviewed so far; 0 for none */
};

struct anchors {
	_Atomic uint64_t start_ns;
	pthread_mutex_t lock; /* of the rest */
	struct hash_table tasks; /* by tid */
	VECTOR(uint64_t) tracepoints;
	uint64_t family_count;
};

struct anchors *anchors_new(void)
{
	struct anchors *anchors = malloc(sizeof(*anchors));

	if (!anchors)
		return NULL;
	*anchors = (struct anchors){ .start_ns = NEVER, .tasks = HASH_TABLE_OF(struct task) };
	drainer_lock_init(&anchors->lock);
	return anchors;
}

static void close_events(struct task *task)
{
	cleanup_close(&task->anchor);
	task->anchor = -1;
	vector_for_each(fd, &task->keepers)
		close(*fd);
	vector_fini(&task->keepers);
}

void anchors_release(struct anchors *anchors)
{
	hash_table_for_each(struct task, task, &anchors->tasks)
		close_events(task);
}

void anchors_free(struct anchors *anchors)
{
	if (!anchors)
		return;
	anchors_release(anchors);
	hash_table_fini(&anchors->tasks);
	vector_fini(&anchors->tracepoints);
	pthread_mutex_destroy(&anchors->lock);
	free(anchors);
}

int anchors_add_tracepoint(struct anchors *anchors, uint64_t id)
{
	pthread_mutex_lock(&anchors->lock);

	int result = vector_push(&anchors->tracepoints, id);

	pthread_mutex_unlock(&anchors->lock);
	return result;
}

/* The task that had this id at that time. Earlier pointers to tasks become invalid. */
static struct task *task_at(struct anchors *anchors, uint32_t tid, uint64_t time_ns)
{
	bool added;
	struct task *task = hash_table_insert(&anchors->tasks, tid, &added);

	if (task && (added || task->exit_ns < time_ns))
		*task = (struct task){
			.anchor = -1, .anchored_ns = NEVER, .kept_ns = NEVER, .exit_ns = NEVER
		};
	return task;
}

static int open_disabled_event(uint32_t tid, uint32_t type, uint64_t config)
{
	struct perf_event_attr attr = {
		.type = type,
		.size = sizeof(attr),
		.config = config,
		.disabled = 1,
		.exclude_kernel = 1,
	};
	int fd = syscall(SYS_perf_event_open, &attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

static int anchor(struct task *task, uint32_t tid)
{
	if (task->anchor >= 0 || task->exit_ns != NEVER)
		return 0;
	task->anchor = open_disabled_event(tid, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	if (task->anchor < 0)
		return task->anchor;
	task->anchored_ns = clock_now_ns();
	return 0;
}

static void keep(struct anchors *anchors, uint32_t tid)
{
	struct task *task = hash_table_find(&anchors->tasks, tid);

	if (task->exit_ns != NEVER || vector_reserve(&task->keepers, anchors->tracepoints.count))
		return;
	while (task->keepers.count < anchors->tracepoints.count) {
		int fd = open_disabled_event(tid, PERF_TYPE_TRACEPOINT,
					     anchors->tracepoints.items[task->keepers.count]);

		if (fd < 0)
			return;
		task->keepers.items[task->keepers.count++] = fd;
	}
	if (task->kept_ns == NEVER)
		task->kept_ns = clock_now_ns();
}

void anchors_start(struct anchors *anchors)
{
	if (anchors->start_ns == NEVER)
		anchors->start_ns = clock_now_ns();
}

int anchors_hold(struct anchors *anchors, uint32_t tid)
{
	if (anchors->start_ns == NEVER)
		return 0;
	pthread_mutex_lock(&anchors->lock);

	struct task *task = task_at(anchors, tid, 0);
	int result = task ? anchor(task, tid) : -ENOMEM;

	pthread_mutex_unlock(&anchors->lock);
	return result;
}

/* Earlier records are not the target's: they come from waiting for it on the whole machine. */
static bool parse(const struct anchors *anchors, const struct kernel_record *record,
		  struct task_record *ids, uint64_t *time_ns)
{
	struct cursor body = record->body;

	return (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT) &&
	       task_record_parse(body, ids) && cursor_skip(&body, 4 * sizeof(uint32_t)) &&
	       cursor_u64(&body, time_ns) && *time_ns >= anchors->start_ns;
}

static bool makes_clones(const struct task *creator, uint64_t time_ns)
{
	return creator->anchored_ns > time_ns - (creator->keepers.count ? LONGEST_FORK_NS : 0);
}

/* Whatever fails here leaves a time at NEVER, which the review takes into account. */
static void notice_fork(struct anchors *anchors, const struct task_record *fork, uint64_t time_ns)
{
	struct task *creator = task_at(anchors, fork->parent_tid, time_ns);

	if (!creator)
		return;

	bool is_clone = makes_clones(creator, time_ns);

	anchor(creator, fork->parent_tid);

	struct task *created = task_at(anchors, fork->tid, time_ns);

	if (!created)
		return;
	anchor(created, fork->tid);
	created->is_clone |= is_clone;
	if (is_clone) {
		keep(anchors, fork->parent_tid);
		keep(anchors, fork->tid);
	}
}

static void notice_exit(struct anchors *anchors, uint32_t tid, uint64_t time_ns)
{
	struct task *task = task_at(anchors, tid, 0);

	if (!task)
		return;
	close_events(task);
	task->exit_ns = time_ns;
}

void anchors_notice(struct anchors *anchors, const struct kernel_record *record)
{
	struct task_record ids;
	uint64_t time_ns;

	if (!parse(anchors, record, &ids, &time_ns))
		return;
	pthread_mutex_lock(&anchors->lock);
	if (record->type == PERF_RECORD_FORK)
		notice_fork(anchors, &ids, time_ns);
	else
		notice_exit(anchors, ids.tid, time_ns);
	pthread_mutex_unlock(&anchors->lock);
}

static void review_fork(struct anchors *anchors, const struct task_record *fork)
{
	struct task *creator = hash_table_find(&anchors->tasks, fork->parent_tid);
	struct task *created = hash_table_find(&anchors->tasks, fork->tid);

	if (!creator || !created || !created->is_clone)
		return;
	if (!creator->family)
		creator->family = ++anchors->family_count;
	created->family = creator->family;
}

/* Returns whether the task leaves a relative that has no keepers yet. */
static bool review_exit(struct anchors *anchors, uint32_t tid, uint64_t time_ns)
{
	struct task *task = hash_table_find(&anchors->tasks, tid);

	/* An id that has been reused already belongs to a living task. */
	if (!task || task->exit_ns == NEVER)
		return false;

	uint64_t family = task->family;

	hash_table_remove_found(&anchors->tasks, task);
	if (!family)
		return false;
	hash_table_for_each(struct task, other, &anchors->tasks)
		if (other->family == family && other->kept_ns > time_ns)
			return true;
	return false;
}

int anchors_review(struct anchors *anchors, const struct kernel_record *record,
		   struct emitter *emitter, struct error *err)
{
	struct task_record ids;
	uint64_t time_ns;
	bool exposed = false;

	if (!parse(anchors, record, &ids, &time_ns))
		return 0;
	pthread_mutex_lock(&anchors->lock);
	if (record->type == PERF_RECORD_FORK)
		review_fork(anchors, &ids);
	else
		exposed = review_exit(anchors, ids.tid, time_ns);
	pthread_mutex_unlock(&anchors->lock);
	if (!exposed)
		return 0;
	return emit_warning(
		emitter, true, err,
		"calls may be missing: a task came and went before memprobe could see it, and before Linux 6.12 that can remove its relatives' probes; record again, or as root with --cgroup, which is not affected");
}
