// SPDX-License-Identifier: GPL-2.0-only
#include "capture/target.h"

#include <fcntl.h>

#include "elf/dependencies.h"
#include "util/file.h"
#include "util/text.h"
#include "util/units.h"

static int resolve_pid(uint32_t given, uint32_t *pid, struct error *err)
{
	struct procfs_status status;
	CLEANUP(vector_fini) pid_list tids = { 0 };
	bool running = false;

	if (procfs_status(given, &status) == 0 && procfs_threads(status.pid, &tids) == 0)
		vector_for_each(tid, &tids)
			running = running || procfs_is_running(*tid);
	if (!running) {
		error_explain(err, ESRCH, "there is no running process %u", given);
		return error_remedy(
			err,
			"find its number with 'pidof NAME', or wait for it with --wait-for NAME");
	}
	if (status.pid == (uint32_t)getpid())
		return error_explain(err, EINVAL, "memprobe cannot record itself");
	*pid = status.pid;
	return 0;
}

int target_resolve_pids(const pid_list *given, pid_list *pids, struct error *err)
{
	vector_for_each(number, given) {
		uint32_t *pid = vector_add(pids);
		int result = pid ? resolve_pid(*number, pid, err) : error_no_memory(err);

		if (result)
			return result;
	}
	return 0;
}

int target_describe(struct catalog *catalog, uint32_t pid, struct error *err)
{
	CLEANUP(free) char *line = NULL;
	CLEANUP(vector_fini) VECTOR(char *) words = { 0 };
	struct procfs_status status = { 0 };
	char path[64];
	size_t size;
	bool failed = false;

	snprintf(path, sizeof(path), "/proc/%u/cmdline", pid);
	if (file_read(path, 4 * MIB, &line, &size) == 0)
		for (char *word = line; word < line + size; word += strlen(word) + 1)
			failed |= vector_push(&words, word) != 0;
	/* A process that sets its title pads it with NULs. */
	while (words.count && !*words.items[words.count - 1])
		words.count--;
	if (!words.count && procfs_status(pid, &status) == 0)
		failed |= vector_push(&words, status.name) != 0;
	if (failed || vector_push(&words, NULL) || catalog_set_command(catalog, words.items))
		return error_no_memory(err);
	return 0;
}

int target_find_launched(struct follower *follower, const struct launch *launch, struct error *err)
{
	struct tasks *tasks = follower->tasks;
	int result = tasks_add_process(tasks, launch->pid, text_file_name(launch->path),
				       PROCESS_LAUNCHED, err)
			     ?: tasks_add_thread(tasks, launch->pid, launch->pid, err);

	if (!result && program_changes_credentials(launch->path, launch->uid, launch->gid))
		result = emit_warning(
			tasks->emitter, true, err,
			"'%s' is set-user-ID or set-group-ID, so the kernel hides it from its tracer: record it with --user root, or attach with -p",
			launch->path);
	if (result || !follower->allocators)
		return result;
	return dependencies_walk(launch->path, allocators_visit, follower->allocators, err);
}

int target_open_cgroup(const char *path, int *folder, struct error *err)
{
	*folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (*folder >= 0 && faccessat(*folder, "cgroup.procs", R_OK, AT_EACCESS) == 0)
		return 0;
	if (*folder >= 0 && errno == ENOENT)
		error_explain(err, ENOENT, "'%s' is not a cgroup", path);
	else
		error_set(err, errno, "cannot open the cgroup '%s'", path);
	return error_remedy(
		err, "name a folder under /sys/fs/cgroup; /proc/PID/cgroup shows a process's own");
}

int target_find_in_cgroup(struct follower *follower, int folder, struct error *err)
{
	CLEANUP(vector_fini) pid_list pids = { 0 };
	int result = 0;

	if (procfs_cgroup_members(folder, &pids) == -ENOMEM)
		return error_no_memory(err);
	vector_for_each(pid, &pids) {
		if (result || tasks_process(follower->tasks, *pid))
			continue;
		result = follower->started ? follower_adopt_stranger(follower, *pid, err)
					   : follower_adopt(follower, *pid, PROCESS_ATTACHED, err);
	}
	return result;
}

int target_find_on_machine(struct follower *follower, struct error *err)
{
	CLEANUP(vector_fini) pid_list pids = { 0 };
	int result = procfs_processes(&pids);

	if (result)
		return error_set(err, result, "cannot list the processes in /proc");
	vector_for_each(pid, &pids)
		result = result ?: follower_adopt_if_probed(follower, *pid, err);
	return result;
}
