// SPDX-License-Identifier: GPL-2.0-only
#include "capture/guardian.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	TID_LIMIT = 1 << 22, /* the kernel's greatest pid_max */
	WARD_BYTES = TID_LIMIT / 8,
};

__attribute__((noreturn)) static void guard(const uint8_t *wards, int lifeline, pid_t recorder)
{
	char nothing;

	setsid();
	prctl(PR_SET_NAME, "probe-guardian");
	dup2(lifeline, STDIN_FILENO);
	if (syscall(SYS_close_range, STDIN_FILENO + 1, ~0U, 0))
		for (long fd = sysconf(_SC_OPEN_MAX); fd > STDIN_FILENO; fd--)
			close(fd);
	while (read(STDIN_FILENO, &nothing, 1) < 0 && errno == EINTR)
		continue;
	/* The recorder's files close before its threads let go of their tracees. */
	while (getppid() == recorder)
		poll(NULL, 0, 1);
	for (pid_t tid = 1; tid < TID_LIMIT; tid++)
		if (wards[tid / 8] & 1 << tid % 8)
			kill(tid, SIGCONT);
	_exit(0);
}

int guardian_start(struct guardian *guardian, struct error *err)
{
	uint8_t *wards =
		mmap(NULL, WARD_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t recorder = getpid();
	int ends[2];

	if (wards == MAP_FAILED)
		return error_no_memory(err);
	guardian->wards = wards;
	if (pipe2(ends, O_CLOEXEC))
		return error_set(err, errno, "cannot create a pipe");

	pid_t pid = fork();
	int code = errno;

	if (pid == 0)
		guard(wards, ends[0], recorder);
	close(ends[0]);
	if (pid < 0) {
		close(ends[1]);
		return error_set(err, code, "cannot start a process");
	}
	guardian->pid = pid;
	guardian->lifeline = ends[1];
	return 0;
}

void guardian_dismiss(struct guardian *guardian)
{
	if (guardian->pid) {
		kill(guardian->pid, SIGKILL);
		waitpid(guardian->pid, NULL, 0);
		close(guardian->lifeline);
	}
	if (guardian->wards)
		munmap(guardian->wards, WARD_BYTES);
	*guardian = (struct guardian){ 0 };
}

void guardian_set_ward(struct guardian *guardian, uint32_t tid, bool is_ward)
{
	uint8_t *byte = &guardian->wards[tid % TID_LIMIT / 8], bit = 1 << tid % 8;

	*byte = is_ward ? *byte | bit : *byte & ~bit;
}
