// SPDX-License-Identifier: GPL-2.0-only
#include "capture/launch.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "util/cleanup.h"

enum {
	STATUS_CANNOT_EXECUTE = 126,
	STATUS_NOT_FOUND = 127,
};

/* What the child sends back if it cannot become the program. */
struct child_failure {
	bool in_exec;
	int code;
};

static int check_executable(const char *path)
{
	struct stat status;

	if (stat(path, &status))
		return errno;
	if (S_ISDIR(status.st_mode))
		return EISDIR;
	return access(path, X_OK) ? errno : 0;
}

/* Searches as a shell does. Returns 0 or a positive errno. */
static int find_program(const char *name, char **path)
{
	const char *folders = getenv("PATH") ?: "/usr/local/bin:/usr/bin:/bin";
	int outcome = ENOENT;

	if (strchr(name, '/')) {
		*path = strdup(name);
		return *path ? check_executable(name) : ENOMEM;
	}
	for (const char *folder = folders; *name && folder;
	     folder = strchr(folder, ':') ? strchr(folder, ':') + 1 : NULL) {
		int length = strcspn(folder, ":");
		char *candidate;

		if (asprintf(&candidate, "%.*s/%s", length ?: 1, length ? folder : ".", name) < 0)
			return ENOMEM;

		int code = check_executable(candidate);

		if (!code) {
			*path = candidate;
			return 0;
		}
		if (code == EACCES && access(candidate, F_OK) == 0)
			outcome = code;
		free(candidate);
	}
	return outcome;
}

static int cannot_run(struct launch *launch, const char *name, int code, struct error *err)
{
	launch->exited = true;
	launch->status =
		code == ENOENT || code == ENOTDIR ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE;
	error_set(err, code, "cannot run '%s'", name);
	if (launch->status == STATUS_CANNOT_EXECUTE)
		return error_remedy(err, "name a program that its user may execute ('chmod +x')");
	if (strchr(name, '/') && access(name, F_OK) == 0)
		return error_remedy(err, "its interpreter or loader is missing: install that");
	return error_remedy(
		err, "check the name; a program outside PATH needs its folder, as in ./NAME");
}

__attribute__((noreturn)) static void run_child(const struct launch *launch,
						const struct launch_options *options, int channel)
{
	struct child_failure failure;
	char go;

	memset(&failure, 0, sizeof(failure));
	/* End of file means that memprobe failed or died, and the program must not start. */
	if (TEMP_FAILURE_RETRY(read(channel, &go, 1)) != 1)
		_exit(STATUS_CANNOT_EXECUTE);
	if ((!options->account || account_become(options->account) == 0) &&
	    (!options->stdout_to_stderr || dup2(STDERR_FILENO, STDOUT_FILENO) >= 0)) {
		sigprocmask(SIG_SETMASK, options->signal_mask, NULL);
		execvp(launch->path, options->command);
		failure.in_exec = true;
	}
	failure.code = errno;
	send(channel, &failure, sizeof(failure), MSG_NOSIGNAL);
	_exit(STATUS_CANNOT_EXECUTE);
}

int launch_prepare(struct launch *launch, const struct launch_options *options, struct error *err)
{
	int code = find_program(options->command[0], &launch->path);
	int ends[2];

	if (code)
		return cannot_run(launch, options->command[0], code, err);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_set(err, errno, "cannot create a socket pair");

	pid_t pid = fork();

	if (pid == 0) {
		close(ends[0]);
		run_child(launch, options, ends[1]);
	}
	code = errno;
	close(ends[1]);
	if (pid < 0) {
		close(ends[0]);
		return error_set(err, code, "cannot start a process");
	}
	/* Were it ignored, as our parent may have left it, the exit status would be discarded. */
	signal(SIGCHLD, SIG_DFL);
	launch->pid = pid;
	launch->uid = options->account ? options->account->uid : geteuid();
	launch->gid = options->account ? options->account->gid : getegid();
	launch->channel = ends[0];
	return 0;
}

int launch_start(struct launch *launch, struct error *err)
{
	CLEANUP(close) int channel = launch->channel;
	struct child_failure failure;

	launch->channel = -1;
	if (send(channel, "", 1, MSG_NOSIGNAL) != 1)
		return error_set(err, errno, "the child process ended before it could run '%s'",
				 launch->path);
	if (TEMP_FAILURE_RETRY(read(channel, &failure, sizeof(failure))) != sizeof(failure))
		return 0;
	waitpid(launch->pid, NULL, 0);
	if (failure.in_exec)
		return cannot_run(launch, launch->path, failure.code, err);
	error_set(err, failure.code, "cannot run '%s' as another user", launch->path);
	return error_remedy(err, "run with sudo, or leave out --user");
}

bool launch_has_exited(struct launch *launch)
{
	siginfo_t info = { 0 };

	/* Only a look at first: a pause is reported here too, and is not ours to consume. */
	if (launch->exited || waitid(P_PID, launch->pid, &info, WEXITED | WNOHANG | WNOWAIT) ||
	    !info.si_pid || info.si_code == CLD_TRAPPED)
		return launch->exited;
	waitpid(launch->pid, NULL, 0);
	launch->exited = true;
	launch->status = info.si_status + (info.si_code == CLD_EXITED ? 0 : STATUS_SIGNALLED);
	return true;
}

void launch_fini(struct launch *launch)
{
	if (launch->pid && launch->channel >= 0) {
		close(launch->channel);
		waitpid(launch->pid, NULL, 0);
	}
	free(launch->path);
	*launch = (struct launch){ 0 };
}
