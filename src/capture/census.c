// SPDX-License-Identifier: GPL-2.0-only
#include "capture/census.h"

#include <signal.h>

#include "util/clock.h"
#include "util/macros.h"

/* Short runs are sampled finely, long ones coarsely, and many processes more coarsely still. */
#define SHORTEST_INTERVAL_NS (10 * NS_PER_MS)
#define LONGEST_INTERVAL_NS (500 * NS_PER_MS)
#define INTERVAL_PER_PROCESS_NS (2 * NS_PER_MS)
#define SAMPLES_PER_RUN 100
/* A size is stamped with the stream's time, so it is dropped if that lags by more than this. */
#define GREATEST_LAG_NS (150 * NS_PER_MS)

void census_fini(struct census *census)
{
	vector_fini(&census->vanished);
}

static int measure(struct census *census, struct emitter *emitter, struct process *process,
		   bool timely, struct error *err)
{
	struct event event = { .kind = EVENT_RESIDENT, .pid = process->pid, .tid = process->pid };
	int result = procfs_resident_bytes(process->pid, &event.amount);

	if (result == -ENOENT && kill(process->pid, 0) && errno == ESRCH)
		return vector_push(&census->vanished, process->pid) ? error_no_memory(err) : 0;
	if (result || !timely || !event.amount || event.amount == process->resident_bytes)
		return 0;
	process->resident_bytes = event.amount;
	return emit(emitter, event, err);
}

int census_take(struct census *census, struct tasks *tasks, struct error *err)
{
	struct emitter *emitter = tasks->emitter;
	uint64_t now_ns = clock_now_ns();
	uint64_t interval_ns = MIN((now_ns - emitter->catalog->run.start_ns) / SAMPLES_PER_RUN,
				   LONGEST_INTERVAL_NS);
	bool timely = now_ns - emitter->now_ns < GREATEST_LAG_NS;
	int result = 0;

	/* The records of a process that has vanished may still be on their way. */
	if (now_ns < census->next_ns ||
	    (census->vanished.count && emitter->now_ns < census->vanished_ns))
		return 0;
	vector_for_each(pid, &census->vanished)
		if (!procfs_is_running(*pid))
			result = result ?: tasks_end_process(tasks, *pid, err);
	census->vanished.count = 0;
	hash_table_for_each(struct process *, process, &tasks->processes)
		result = result ?: measure(census, emitter, *process, timely, err);
	census->vanished_ns = clock_now_ns();
	census->next_ns = now_ns + MAX(MAX(interval_ns, SHORTEST_INTERVAL_NS),
				       tasks->processes.count * INTERVAL_PER_PROCESS_NS);
	return result;
}
