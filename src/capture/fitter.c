// SPDX-License-Identifier: GPL-2.0-only
#include "capture/fitter.h"

#include <inttypes.h>

#include "capture/procfs.h"
#include "util/clock.h"
#include "util/macros.h"

#define WINDOW_NS (100 * NS_PER_MS)
#define SHORTEST_REST_NS (10 * NS_PER_MS)

enum {
	BUSY_SAMPLES = 500, /* in one window */
	/* The loader's outermost frame, under constructors, is a little off the program's. */
	TOP_MARGIN_BYTES = 128,
	MAX_FITTED_THREADS = 32, /* a filter is at most a page long */
	MAX_EVENTS_PER_CHANGE = 2048,
	REST_PER_WORK = 20,
};

static const uint32_t copy_sizes[] = { 1024, 2048, 4096, 8192, 16384 };
#define DEEPEST_FITTED copy_sizes[ARRAY_SIZE(copy_sizes) - 1]

struct observation {
	uint64_t top;
	uint32_t kernel_tid;
	uint32_t samples; /* in a row with that top */
};

struct fit {
	uint32_t tid;
	uint32_t kernel_tid;
	uint64_t top;
	uint64_t image; /* the process's, which an exec changes along with the stack */
};

struct fitter {
	struct taps *taps;
	size_t tap;
	const struct tasks *tasks;
	struct hash_table observations; /* by tid, in this window */
	uint64_t window_end_ns;
	uint64_t rest_end_ns;
	bool given_up; /* on fitting more threads */
	struct fit fits[MAX_FITTED_THREADS];
	size_t fit_count;
	char filter[4096];
};

struct fitter *fitter_new(struct taps *taps, size_t tap, const struct tasks *tasks)
{
	struct fitter *fitter = malloc(sizeof(*fitter));

	if (fitter)
		*fitter = (struct fitter){ taps, tap, tasks, HASH_TABLE_OF(struct observation),
					   .given_up = !taps_can_vary(taps) };
	return fitter;
}

void fitter_free(struct fitter *fitter)
{
	if (!fitter)
		return;
	hash_table_fini(&fitter->observations);
	free(fitter);
}

void fitter_observe(struct fitter *fitter, uint32_t tid, uint32_t kernel_tid, uint64_t top)
{
	struct observation *seen =
		fitter->given_up ? NULL : hash_table_insert(&fitter->observations, tid, NULL);

	if (seen)
		*seen = (struct observation){ top, kernel_tid,
					      seen->top == top ? seen->samples + 1 : 1 };
}

/* Returns whether there were any. Their variants go when the general tap is reopened. */
static bool drop_stale_fits(struct fitter *fitter)
{
	size_t before = fitter->fit_count;

	for (size_t i = before; i-- > 0;) {
		struct fit *fit = &fitter->fits[i];
		const struct thread *thread = tasks_thread(fitter->tasks, fit->tid);

		if (thread && thread->process->image == fit->image)
			continue;
		taps_drop_variants(fitter->taps, fitter->tap, fit->tid);
		*fit = fitter->fits[--fitter->fit_count];
	}
	return fitter->fit_count < before;
}

static bool is_fitted(const struct fitter *fitter, uint32_t tid)
{
	for (size_t i = 0; i < fitter->fit_count; i++)
		if (fitter->fits[i].tid == tid)
			return true;
	return false;
}

static int open_variants(struct fitter *fitter, const struct fit *fit)
{
	int result = 0;

	for (size_t i = 0; !result && i < ARRAY_SIZE(copy_sizes); i++) {
		char filter[80];

		snprintf(filter, sizeof(filter), "sp >= %#" PRIx64 " && sp < %#" PRIx64,
			 fit->top - copy_sizes[i], fit->top - (i ? copy_sizes[i - 1] : 0));
		result = taps_open_variant(fitter->taps, fitter->tap, fit->tid, copy_sizes[i],
					   filter);
	}
	return result;
}

/* Returns whether any thread was fitted. */
static bool fit_busy_threads(struct fitter *fitter)
{
	size_t affordable = MAX_EVENTS_PER_CHANGE / taps_cpu_count(fitter->taps),
	       before = fitter->fit_count;
	size_t most = MIN((size_t)MAX_FITTED_THREADS, affordable / ARRAY_SIZE(copy_sizes));

	hash_table_for_each(struct observation, seen, &fitter->observations) {
		uint32_t tid = hash_table_key(seen);
		const struct thread *thread =
			seen->samples < BUSY_SAMPLES ? NULL : tasks_thread(fitter->tasks, tid);

		if (!thread || fitter->fit_count == most ||
		    fitter->tasks->threads.count > affordable || is_fitted(fitter, tid))
			continue;
		seen->samples = 0;

		struct fit fit = { tid, seen->kernel_tid, seen->top + TOP_MARGIN_BYTES,
				   thread->process->image };

		/* Without randomisation, the stack after an exec would fall into the old ranges. */
		if (fit.top <= DEEPEST_FITTED || !procfs_has_random_layout(tid))
			continue;
		int result = open_variants(fitter, &fit);

		if (!result) {
			fitter->fits[fitter->fit_count++] = fit;
			continue;
		}
		/* Some kernels deny filters to ordinary users. */
		taps_drop_variants(fitter->taps, fitter->tap, tid);
		fitter->given_up = result != -ESRCH;
		break;
	}
	return fitter->fit_count > before;
}

static int reopen_general_tap(struct fitter *fitter)
{
	CLEANUP(vector_fini) pid_list pids = { 0 };
	char *at = fitter->filter;

	for (size_t i = 0; i < fitter->fit_count; i++) {
		const struct fit *fit = &fitter->fits[i];

		at += sprintf(at, "%s(common_pid != %u || sp < %#" PRIx64 " || sp >= %#" PRIx64 ")",
			      i ? " && " : "", fit->kernel_tid, fit->top - DEEPEST_FITTED,
			      fit->top);
	}
	return tasks_list_processes(fitter->tasks, &pids)
		       ?: taps_reopen(fitter->taps, fitter->tap,
				      fitter->fit_count ? fitter->filter : NULL, &pids);
}

void fitter_adjust(struct fitter *fitter)
{
	uint64_t start_ns = clock_now_ns();

	if (start_ns < fitter->rest_end_ns)
		return;

	bool dropped = drop_stale_fits(fitter);

	if ((!fitter->given_up && fit_busy_threads(fitter)) || dropped) {
		fitter->given_up |= reopen_general_tap(fitter) != 0;
		fitter->rest_end_ns = start_ns + MAX(SHORTEST_REST_NS,
						     (clock_now_ns() - start_ns) * REST_PER_WORK);
	}
	if (start_ns > fitter->window_end_ns) {
		hash_table_fini(&fitter->observations);
		fitter->window_end_ns = start_ns + WINDOW_NS;
	}
}
