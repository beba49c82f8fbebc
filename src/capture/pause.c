// SPDX-License-Identifier: GPL-2.0-only
#include "capture/pause.h"

#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/procfs.h"

bool pause_thread(uint32_t tid)
{
	/* Seizing fails for a thread that we already hold; interrupting, for one that we do not. */
	ptrace(PTRACE_SEIZE, tid, NULL, NULL);
	return ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) == 0;
}

static bool is_own_child(uint32_t tid)
{
	struct procfs_status status;

	return procfs_status(tid, &status) == 0 && status.pid == tid &&
	       status.parent_pid == (uint32_t)getpid();
}

int tracee_next_report(bool wait, struct tracee_report *report)
{
	const int whom = __WALL | __WNOTHREAD;
	siginfo_t info = { 0 };

	if (waitid(P_ALL, 0, &info, WEXITED | WSTOPPED | WNOWAIT | whom | (wait ? 0 : WNOHANG)))
		return errno == EINTR ? 0 : -errno;
	*report = (struct tracee_report){ .tid = info.si_pid,
					  .status = info.si_status,
					  .ended = info.si_code != CLD_TRAPPED };
	if (!report->tid)
		return 0;
	if (!report->ended || !is_own_child(report->tid))
		report->collected =
			waitid(P_PID, report->tid, &info,
			       (report->ended ? WEXITED : WSTOPPED) | WNOHANG | whom) == 0;
	return 1;
}

bool pause_end_all(void)
{
	struct tracee_report report;
	int result;

	while ((result = tracee_next_report(false, &report)) > 0 && report.collected) {
		/* A thread that stopped to receive a signal must still receive it. */
		unsigned long signal_number = report.status >> 8 ? 0 : report.status;

		if (!report.ended)
			ptrace(PTRACE_DETACH, report.tid, NULL, signal_number);
	}
	return result < 0;
}
