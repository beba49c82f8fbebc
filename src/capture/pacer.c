// SPDX-License-Identifier: GPL-2.0-only
#include "capture/pacer.h"

#include <fcntl.h>
#include <semaphore.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "capture/account.h"
#include "capture/guardian.h"
#include "capture/pause.h"
#include "util/cleanup.h"
#include "util/clock.h"
#include "util/hash_table.h"
#include "util/macros.h"

/* A thread that has run this long without using up its allowance is busy with something else. */
#define TURN_NS (300 * NS_PER_US)
#define NAP_NS (20 * NS_PER_US)
#define WAKE_SIGNAL SIGRTMIN

enum {
	/* A turn may fill half of the rest of a ring when alone, a quarter among others. */
	FEWEST_SHARES = 2,
	MOST_SHARES = 4,
	MAX_THREAD_SCANS = 8,
};

struct paced_thread {
	int counter; /* -1 where it could not be opened */
	uint64_t allowance; /* samples between stops */
};

struct turn {
	uint32_t tid;
	uint64_t allowance;
	uint64_t started_ns;
	uint64_t cpu_ns; /* the thread's, when the turn started */
};

struct pacer {
	struct feed *feed;
	struct anchors *anchors;
	struct perf_event_attr attr;
	const pid_list *first_pids;
	struct guardian guardian;
	pthread_t thread;
	bool started;
	sem_t ready;
	atomic_bool stopping;
	_Atomic uint32_t denied_pid;
	struct hash_table threads; /* struct paced_thread by tid */
	pid_list queue; /* stopped threads, longest waiting first */
	VECTOR(struct turn) turns;
};

/* The part of a ring that is kept for threads whose turn is over. */
static uint64_t reserve(const struct pacer *pacer)
{
	return feed_capacity(pacer->feed) / 4;
}

static uint64_t idle_allowance(const struct pacer *pacer)
{
	return MAX(reserve(pacer) / MAX(pacer->threads.count, 1), 1);
}

static uint64_t allowance_now(const struct pacer *pacer)
{
	size_t shares = MIN((size_t)MOST_SHARES, FEWEST_SHARES * MAX(pacer->threads.count, 1));

	return MAX((feed_capacity(pacer->feed) - reserve(pacer)) / shares, 1);
}

static int open_counter(const struct pacer *pacer, uint32_t tid, uint64_t allowance)
{
	struct perf_event_attr attr = {
		.type = pacer->attr.type,
		.size = sizeof(attr),
		.config = pacer->attr.config,
		.sample_period = allowance,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
		.exclude_kernel = pacer->attr.exclude_kernel,
	};
	struct f_owner_ex owner = { F_OWNER_TID, tid };
	int fd = pacer->stopping
			 ? -1
			 : syscall(SYS_perf_event_open, &attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);

	/* SIGSTOP, because a thread may block or wait for any other signal. */
	if (fd >= 0 && (fcntl(fd, F_SETOWN_EX, &owner) || fcntl(fd, F_SETSIG, SIGSTOP) ||
			fcntl(fd, F_SETFL, O_ASYNC))) {
		close(fd);
		return -1;
	}
	return fd;
}

static void set_allowance(struct paced_thread *thread, uint64_t allowance)
{
	if (thread && thread->allowance != allowance &&
	    ioctl(thread->counter, PERF_EVENT_IOC_PERIOD, &allowance) == 0)
		thread->allowance = allowance;
}

/* Sleeping threads hold shares of the reserve from when there were fewer to share it. */
static void shrink_allowances(struct pacer *pacer, uint64_t most)
{
	hash_table_for_each(struct paced_thread, thread, &pacer->threads)
		if (thread->allowance > most)
			set_allowance(thread, most);
}

/* Returns whether the traced thread is new. */
static bool enrol(struct pacer *pacer, uint32_t tid)
{
	uint64_t former_share = idle_allowance(pacer);
	bool added = false;
	struct paced_thread *thread = hash_table_insert(&pacer->threads, tid, &added);

	if (!added)
		return false;
	guardian_set_ward(&pacer->guardian, tid, true);
	anchors_hold(pacer->anchors, tid);
	thread->allowance = idle_allowance(pacer);
	thread->counter = open_counter(pacer, tid, thread->allowance);
	if (thread->allowance < former_share)
		shrink_allowances(pacer, thread->allowance);
	return true;
}

static void end_turn(struct pacer *pacer, uint32_t tid)
{
	vector_for_each(turn, &pacer->turns)
		if (turn->tid == tid)
			*turn = pacer->turns.items[--pacer->turns.count];
}

static void forget(struct pacer *pacer, uint32_t tid)
{
	struct paced_thread *thread = hash_table_find(&pacer->threads, tid);

	if (!thread)
		return;
	end_turn(pacer, tid);
	cleanup_close(&thread->counter);
	hash_table_remove_found(&pacer->threads, thread);
	guardian_set_ward(&pacer->guardian, tid, false);
}

static void seize_process(struct pacer *pacer, uint32_t pid)
{
	const long options =
		PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC;
	bool settled = false;

	for (int scan = 0; !settled && scan < MAX_THREAD_SCANS; scan++) {
		CLEANUP(vector_fini) pid_list tids = { 0 };

		settled = true;
		procfs_threads(pid, &tids);
		vector_for_each(tid, &tids)
			if (ptrace(PTRACE_SEIZE, *tid, NULL, options) == 0 && enrol(pacer, *tid))
				settled = false;
	}
}

/* The thread that called exec has taken the process's number, and its counter's owner is gone. */
static void follow_exec(struct pacer *pacer, uint32_t pid)
{
	unsigned long former_tid = pid;
	char path[32];

	ptrace(PTRACE_GETEVENTMSG, pid, NULL, &former_tid);
	if (former_tid != pid) {
		forget(pacer, former_tid);
		forget(pacer, pid);
		enrol(pacer, pid);
	}
	snprintf(path, sizeof(path), "/proc/%u/exe", pid);
	if (geteuid() != 0 && program_changes_credentials(path, geteuid(), getegid()))
		pacer->denied_pid = pid;
}

static bool is_counters_stop(uint32_t tid)
{
	siginfo_t info;

	return ptrace(PTRACE_GETSIGINFO, tid, NULL, &info) == 0 && info.si_signo == SIGSTOP &&
	       info.si_code == POLL_IN;
}

static void take_stop(struct pacer *pacer, uint32_t tid, int status)
{
	unsigned long signal_number = status & 0xff;
	int event = status >> 8;
	bool must_queue = enrol(pacer, tid);

	if (event == PTRACE_EVENT_STOP && signal_number != SIGTRAP) {
		ptrace(PTRACE_LISTEN, tid, NULL, NULL); /* job control has stopped it */
		return;
	}
	if (event == PTRACE_EVENT_EXEC)
		follow_exec(pacer, tid);
	if (!event && signal_number == SIGSTOP && is_counters_stop(tid))
		must_queue = true;
	else if (!event)
		must_queue = false;
	/* After any other stop the thread still has its allowance, so its turn goes on. */
	if (must_queue && vector_push(&pacer->queue, tid) == 0) {
		end_turn(pacer, tid);
		return;
	}
	ptrace(PTRACE_CONT, tid, NULL, event || must_queue ? 0 : signal_number);
}

/* Returns 1 if there was one to take, and -ECHILD once no thread is traced. */
static int take_report(struct pacer *pacer, bool wait)
{
	struct tracee_report report;
	int result = tracee_next_report(wait, &report);

	if (result <= 0)
		return result;
	if (!report.ended) {
		take_stop(pacer, report.tid, report.status);
		return 1;
	}
	forget(pacer, report.tid);
	return report.collected;
}

static uint64_t cpu_time(const struct paced_thread *thread)
{
	uint64_t count_and_time[2];

	return thread && read(thread->counter, count_and_time, sizeof(count_and_time)) > 0
		       ? count_and_time[1]
		       : clock_now_ns();
}

static bool is_over(const struct turn *turn, const struct paced_thread *thread, uint64_t now_ns)
{
	struct procfs_activity activity;

	if (now_ns - turn->started_ns <= TURN_NS)
		return false;
	return cpu_time(thread) - turn->cpu_ns > TURN_NS ||
	       !procfs_activity(turn->tid, &activity) || activity.state != 'R';
}

/* How many samples may come before the next stops: those of the turns, and the reserve. */
static uint64_t samples_promised(struct pacer *pacer)
{
	uint64_t now_ns = clock_now_ns(), promised = reserve(pacer);

	for (size_t i = pacer->turns.count; i-- > 0;) {
		struct turn *turn = &pacer->turns.items[i];
		struct paced_thread *thread = hash_table_find(&pacer->threads, turn->tid);

		if (is_over(turn, thread, now_ns)) {
			set_allowance(thread, idle_allowance(pacer));
			*turn = pacer->turns.items[--pacer->turns.count];
		} else {
			promised += turn->allowance;
		}
	}
	return promised;
}

static void admit(struct pacer *pacer)
{
	while (pacer->queue.count) {
		struct turn turn = { .tid = pacer->queue.items[0],
				     .allowance = allowance_now(pacer) };
		struct paced_thread *thread = hash_table_find(&pacer->threads, turn.tid);
		/* Counted before the room, which a turn that ends meanwhile has used. */
		uint64_t needed = samples_promised(pacer) + turn.allowance;

		if (!pacer->stopping && needed > feed_room(pacer->feed))
			return;
		memmove(pacer->queue.items, pacer->queue.items + 1,
			--pacer->queue.count * sizeof(turn.tid));
		set_allowance(thread, turn.allowance);
		turn.cpu_ns = cpu_time(thread);
		turn.started_ns = clock_now_ns();
		if (ptrace(PTRACE_CONT, turn.tid, NULL, NULL) == 0)
			(void)vector_push(&pacer->turns, turn);
	}
}

static void nap(void)
{
	nanosleep(&(struct timespec){ .tv_nsec = NAP_NS }, NULL);
}

/* The kernel ends the tracing with this thread, disturbing nobody, once no stop is on its way. */
static void let_all_go(struct pacer *pacer)
{
	uint64_t deadline_ns = clock_now_ns() + 10 * NS_PER_SECOND;
	bool pending = true;

	hash_table_for_each(struct paced_thread, thread, &pacer->threads) {
		cleanup_close(&thread->counter);
		thread->counter = -1;
	}
	while (pending && clock_now_ns() < deadline_ns) {
		struct procfs_status status;

		pending = false;
		hash_table_for_each(struct paced_thread, thread, &pacer->threads)
			pending |= procfs_status(hash_table_key(thread), &status) == 0 &&
				   status.stop_pending;
		while (take_report(pacer, false) > 0)
			continue;
		admit(pacer);
		nap();
	}
}

static void *pacer_run(void *argument)
{
	struct pacer *pacer = argument;
	sigset_t all_but_wake;

	sigfillset(&all_but_wake);
	sigdelset(&all_but_wake, WAKE_SIGNAL);
	pthread_sigmask(SIG_SETMASK, &all_but_wake, NULL);
	prctl(PR_SET_TIMERSLACK, NS_PER_US);
	thread_ask_for_short_slices();
	vector_for_each(pid, pacer->first_pids)
		seize_process(pacer, *pid);
	sem_post(&pacer->ready);
	while (!pacer->stopping) {
		int taken = take_report(pacer, !pacer->queue.count);

		if (taken < 0)
			break;
		admit(pacer);
		if (!taken)
			nap();
	}
	let_all_go(pacer);
	return NULL;
}

static void do_nothing(int signal_number)
{
	(void)signal_number;
}

int pacer_new(struct feed *feed, struct anchors *anchors, const struct perf_event_attr *attr,
	      const pid_list *pids, struct pacer **created, struct error *err)
{
	struct pacer *pacer = *created = malloc(sizeof(*pacer));

	if (!pacer)
		return error_no_memory(err);
	*pacer = (struct pacer){ .feed = feed,
				 .anchors = anchors,
				 .attr = *attr,
				 .first_pids = pids,
				 .threads = HASH_TABLE_OF(struct paced_thread) };
	sem_init(&pacer->ready, 0, 0);
	sigaction(WAKE_SIGNAL, &(struct sigaction){ .sa_handler = do_nothing }, NULL);

	int result = guardian_start(&pacer->guardian, err);

	if (result)
		return result;
	result = pthread_create(&pacer->thread, NULL, pacer_run, pacer);
	if (result)
		return error_set(err, result, "cannot start a thread");
	pacer->started = true;
	TEMP_FAILURE_RETRY(sem_wait(&pacer->ready));
	return 0;
}

void pacer_free(struct pacer *pacer)
{
	if (!pacer)
		return;
	pacer->stopping = true;
	while (pacer->started && pthread_tryjoin_np(pacer->thread, NULL) == EBUSY) {
		pthread_kill(pacer->thread, WAKE_SIGNAL);
		nap();
	}
	guardian_dismiss(&pacer->guardian);
	sem_destroy(&pacer->ready);
	hash_table_fini(&pacer->threads);
	vector_fini(&pacer->queue);
	vector_fini(&pacer->turns);
	free(pacer);
}

uint32_t pacer_denied_pid(const struct pacer *pacer)
{
	return pacer->denied_pid;
}
