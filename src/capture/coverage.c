// SPDX-License-Identifier: GPL-2.0-only
#include "capture/coverage.h"

#include "capture/procfs.h"
#include "util/clock.h"
#include "util/macros.h"

#define IN_DOUBT UINT64_MAX
#define LOOK_INTERVAL_NS (5 * NS_PER_MS)

void coverage_fini(struct coverage *coverage)
{
	hash_table_fini(&coverage->threads);
}

size_t coverage_steps_of(const struct coverage *coverage, uint32_t tid)
{
	const struct steps_taken *steps = hash_table_find(&coverage->threads, tid);

	return steps ? steps->count : 0;
}

static void set_sure(struct coverage *coverage, struct steps_taken *steps, uint64_t sure_ns)
{
	coverage->doubts += (sure_ns == IN_DOUBT) - (steps->sure_ns == IN_DOUBT);
	steps->sure_ns = sure_ns;
	if (sure_ns != IN_DOUBT)
		coverage->sure_ns = MAX(coverage->sure_ns, sure_ns);
}

/* Earlier steps no longer matter once the forks that missed them have been followed. */
static void note(struct coverage *coverage, struct steps_taken *steps, size_t first, size_t count,
		 bool sure)
{
	uint64_t now_ns = clock_now_ns();

	if (steps->sure_ns <= coverage->merged_ns)
		steps->first = first;
	steps->count = count;
	coverage->sure_ns = now_ns;
	set_sure(coverage, steps, sure ? now_ns : IN_DOUBT);
}

/* Within a fork a thread runs in the kernel, or sleeps uninterruptibly. */
static bool may_be_forking(uint32_t tid, uint64_t *user_ticks)
{
	struct procfs_activity activity;

	if (!procfs_activity(tid, &activity))
		return false;
	*user_ticks = activity.user_ticks;
	return activity.state == 'R' || activity.state == 'D';
}

int coverage_note_thread(struct coverage *coverage, uint32_t tid, size_t first, size_t count,
			 bool cannot_fork)
{
	struct steps_taken *steps = hash_table_insert(&coverage->threads, tid, NULL);

	if (!steps)
		return -ENOMEM;
	note(coverage, steps, first, count,
	     cannot_fork || !may_be_forking(tid, &steps->user_ticks));
	return 0;
}

void coverage_note_all(struct coverage *coverage, size_t count)
{
	note(coverage, &coverage->overall, coverage->overall.count, count, true);
}

void coverage_see_sample(struct coverage *coverage, uint32_t tid, uint64_t time_ns)
{
	/* An older sample may be from before the thread's latest step. */
	bool telling = coverage->doubts && time_ns > coverage->sure_ns;
	struct steps_taken *steps = telling ? hash_table_find(&coverage->threads, tid) : NULL;

	coverage->merged_ns = time_ns;
	if (steps && steps->sure_ns == IN_DOUBT)
		set_sure(coverage, steps, time_ns);
}

size_t coverage_see_fork(struct coverage *coverage, const struct task_record *fork,
			 uint64_t time_ns)
{
	const struct steps_taken *creator = hash_table_find(&coverage->threads, fork->parent_tid);

	if (!creator || (creator->count < coverage->overall.count && creator->sure_ns < time_ns))
		creator = &coverage->overall;

	size_t first_lacking = creator->sure_ns < time_ns ? SIZE_MAX : creator->first;

	coverage_see_sample(coverage, fork->parent_tid, time_ns);
	return first_lacking;
}

void coverage_see_exit(struct coverage *coverage, uint32_t tid)
{
	struct steps_taken *steps = hash_table_find(&coverage->threads, tid);

	if (!steps)
		return;
	set_sure(coverage, steps, 0);
	hash_table_remove_found(&coverage->threads, steps);
}

bool coverage_is_whole(struct coverage *coverage, uint64_t merged_ns)
{
	if (coverage->doubts && clock_now_ns() > coverage->next_look_ns) {
		hash_table_for_each(struct steps_taken, steps, &coverage->threads) {
			uint64_t ticks;

			if (steps->sure_ns == IN_DOUBT &&
			    (!may_be_forking(hash_table_key(steps), &ticks) ||
			     ticks > steps->user_ticks + 1))
				set_sure(coverage, steps, clock_now_ns());
		}
		coverage->next_look_ns = clock_now_ns() + LOOK_INTERVAL_NS;
	}
	return !coverage->doubts && merged_ns > coverage->sure_ns;
}
