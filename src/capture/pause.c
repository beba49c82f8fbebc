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

/* A tracer must collect a dead thread before its parent can. Our own child is left to `launch`. */
static bool collect(pid_t tid)
{
	struct procfs_status status;

	if (procfs_status(tid, &status) == 0 && status.pid == (uint32_t)tid &&
	    status.parent_pid == (uint32_t)getpid())
		return false;
	return waitpid(tid, NULL, WNOHANG | __WALL | __WNOTHREAD) == tid;
}

bool pause_end_all(void)
{
	for (;;) {
		siginfo_t info = { 0 };

		if (waitid(P_ALL, 0, &info,
			   WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL | __WNOTHREAD))
			return true;
		if (!info.si_pid)
			return false;
		if (info.si_code != CLD_TRAPPED) {
			if (!collect(info.si_pid))
				return false;
			continue;
		}

		/* A thread that stopped to receive a signal must still receive it. */
		unsigned long signal =
			info.si_status >> 8 == PTRACE_EVENT_STOP ? 0 : info.si_status;

		if (ptrace(PTRACE_DETACH, info.si_pid, NULL, signal))
			return false;
	}
}
