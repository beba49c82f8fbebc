// SPDX-License-Identifier: GPL-2.0-only
#include "capture/launch.h"

#include <grp.h>
#include <pwd.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "util/cleanup.h"
#include "util/units.h"

enum {
	STATUS_CANNOT_EXECUTE = 126,
	STATUS_NOT_FOUND = 127,
	STATUS_SIGNALLED = 128,
};

/* What the child sends back if it cannot become the program. */
struct child_failure {
	bool in_exec;
	int code;
};

static bool parse_id(const char *text, uint32_t *id)
{
	uint64_t number;

	if (!text || !units_parse_count(text, &number) || number >= UINT32_MAX)
		return false;
	*id = number;
	return true;
}

static void account_from_entry(struct account *account, const struct passwd *entry)
{
	*account = (struct account){ .uid = entry->pw_uid, .gid = entry->pw_gid };
	snprintf(account->name, sizeof(account->name), "%s", entry->pw_name);
}

int account_look_up(const char *user, struct account *account, struct error *err)
{
	const struct passwd *entry = getpwnam(user);
	uid_t uid;

	if (!entry && parse_id(user, &uid))
		entry = getpwuid(uid);
	if (!entry) {
		error_explain(err, EINVAL, "there is no user '%s'", user);
		return error_remedy(err, "give --user a name that 'getent passwd' lists");
	}
	account_from_entry(account, entry);
	return 0;
}

bool account_of_sudo(struct account *account)
{
	uid_t uid;

	if (geteuid() != 0 || !parse_id(getenv("SUDO_UID"), &uid) || uid == 0)
		return false;

	const struct passwd *entry = getpwuid(uid);

	*account = (struct account){ .uid = uid, .gid = uid };
	if (entry)
		account_from_entry(account, entry);
	parse_id(getenv("SUDO_GID"), &account->gid);
	return true;
}

bool program_changes_credentials(const char *program, uid_t uid, gid_t gid)
{
	struct stat status;

	return stat(program, &status) == 0 &&
	       (((status.st_mode & S_ISUID) && status.st_uid != uid) ||
		((status.st_mode & S_ISGID) && status.st_gid != gid));
}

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

static int become(const struct account *account)
{
	if (!account || (account->uid == getuid() && account->uid == geteuid()))
		return 0;
	if (account->name[0] ? initgroups(account->name, account->gid) : setgroups(0, NULL))
		return -1;
	return setresgid(account->gid, account->gid, account->gid)
		       ?: setresuid(account->uid, account->uid, account->uid);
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
	if (become(options->account) == 0 &&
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
