// SPDX-License-Identifier: GPL-2.0-only
#include "capture/procfs.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <sys/personality.h>

#include "util/cleanup.h"
#include "util/file.h"
#include "util/text.h"
#include "util/units.h"

enum {
	KERNEL_PF_EXITING = 0x4,
	MAX_CGROUP_DEPTH = 64,
};

static int read_entry(uint32_t tid, const char *entry, char **text)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%u/task/%u/%s", tid, tid, entry);
	return file_read(path, 4 * MIB, text, NULL);
}

static uint64_t status_number(const char *text, const char *label, int base)
{
	const char *line = strstr(text, label);

	return line ? strtoull(line + strlen(label), NULL, base) : 0;
}

int procfs_status(uint32_t tid, struct procfs_status *status)
{
	CLEANUP(free) char *text = NULL;
	CLEANUP(free) char *name = NULL;
	int result = read_entry(tid, "status", &text) ?: read_entry(tid, "comm", &name);

	if (result)
		return result;
	snprintf(status->name, sizeof(status->name), "%.*s", (int)strlen(name) - 1, name);
	status->pid = status_number(text, "\nTgid:", 10);
	status->parent_pid = status_number(text, "\nPPid:", 10);
	status->stop_pending = status_number(text, "\nSigPnd:", 16) >> (SIGSTOP - 1) & 1;
	return 0;
}

bool procfs_activity(uint32_t tid, struct procfs_activity *activity)
{
	CLEANUP(free) char *text = NULL;
	const char *after_name = read_entry(tid, "stat", &text) ? NULL : strrchr(text, ')');
	unsigned int flags;

	return after_name &&
	       sscanf(after_name, ") %c %*d %*d %*d %*d %*d %u %*u %*u %*u %*u %" SCNu64,
		      &activity->state, &flags, &activity->user_ticks) == 3 &&
	       !(flags & KERNEL_PF_EXITING);
}

bool procfs_is_running(uint32_t tid)
{
	struct procfs_activity ignored;

	return procfs_activity(tid, &ignored);
}

bool procfs_has_random_layout(uint32_t tid)
{
	CLEANUP(free) char *persona = NULL;
	CLEANUP(free) char *setting = NULL;

	return read_entry(tid, "personality", &persona) == 0 &&
	       !(strtoul(persona, NULL, 16) & ADDR_NO_RANDOMIZE) &&
	       file_read("/proc/sys/kernel/randomize_va_space", KIB, &setting, NULL) == 0 &&
	       *setting != '0';
}

int procfs_resident_bytes(uint32_t pid, uint64_t *bytes)
{
	CLEANUP(free) char *text = NULL;
	int result = read_entry(pid, "statm", &text);

	if (result || sscanf(text, "%*u %" SCNu64, bytes) != 1)
		return result ?: -EBADMSG;
	*bytes *= sysconf(_SC_PAGESIZE);
	return 0;
}

static int list_numbers(const char *path, pid_list *numbers)
{
	CLEANUP(closedir) DIR *folder = opendir(path);
	const struct dirent *entry;
	uint64_t number;

	if (!folder)
		return -errno;
	while ((entry = readdir(folder)))
		if (units_parse_count(entry->d_name, &number) && vector_push(numbers, number))
			return -ENOMEM;
	return 0;
}

int procfs_processes(pid_list *pids)
{
	return list_numbers("/proc", pids);
}

int procfs_threads(uint32_t pid, pid_list *tids)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%u/task", pid);
	return list_numbers(path, tids);
}

static int list_members(const char *folder_path, int depth, pid_list *pids)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/cgroup.procs", folder_path);

	CLEANUP(fclose) FILE *members = fopen(path, "re");
	CLEANUP(closedir) DIR *folder = members ? opendir(folder_path) : NULL;
	const struct dirent *entry;
	uint32_t pid;

	if (!folder)
		return -errno;
	while (fscanf(members, "%" SCNu32, &pid) == 1)
		if (pid && vector_push(pids, pid))
			return -ENOMEM;
	while (depth < MAX_CGROUP_DEPTH && (entry = readdir(folder))) {
		if (entry->d_type != DT_DIR || !strcmp(entry->d_name, ".") ||
		    !strcmp(entry->d_name, ".."))
			continue;
		snprintf(path, sizeof(path), "%s/%s", folder_path, entry->d_name);
		if (list_members(path, depth + 1, pids) == -ENOMEM)
			return -ENOMEM;
	}
	return 0;
}

int procfs_cgroup_members(int cgroup_folder, pid_list *pids)
{
	return list_members(descriptor_path(cgroup_folder).text, 0, pids);
}

static bool parse_mapping(char *line, struct mapping_record *mapping)
{
	char permissions[5];
	uint64_t end;
	int path_at = 0;

	line[strcspn(line, "\n")] = '\0';
	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4c %" SCNx64 " %*x:%*x %" SCNu64 " %n",
		   &mapping->address, &end, permissions, &mapping->file_offset, &mapping->inode,
		   &path_at) != 5)
		return false;
	mapping->size = end - mapping->address;
	mapping->executable = permissions[2] == 'x';
	mapping->path = line + path_at;
	return true;
}

int procfs_walk_mappings(uint32_t pid, uint32_t tid,
			 int (*visit)(void *context, const struct mapping_record *mapping,
				      struct error *err),
			 void *context, struct error *err)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%u/maps", tid);

	CLEANUP(fclose) FILE *maps = fopen(path, "re");
	CLEANUP(free) char *line = NULL;
	struct mapping_record mapping = { .pid = pid, .tid = tid };
	size_t capacity = 0;
	int result = 0;

	if (!maps && errno != ENOENT && errno != ESRCH) {
		error_set(err, errno, "cannot read the mappings of process %u", pid);
		return error_remedy(err, "run with sudo");
	}
	while (maps && !result && getline(&line, &capacity, maps) > 0)
		if (parse_mapping(line, &mapping) && mapping.executable)
			result = visit(context, &mapping, err);
	return result;
}

/* Devices are not compared: overlayfs and btrfs give stat() other numbers than they give perf. */
static int open_if_same(const char *path, uint64_t inode)
{
	int fd = file_open_regular(path);
	struct file_id id;

	if (fd < 0 || (file_identify(fd, &id) == 0 && id.inode == inode))
		return fd;
	close(fd);
	return -ESTALE;
}

/* The link's own text shows that the range has not been mapped anew since. */
static int open_through_range(const struct mapping_record *mapping)
{
	char link[96], target[PATH_MAX];

	snprintf(link, sizeof(link), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, mapping->tid,
		 mapping->address, mapping->address + mapping->size);

	int fd = open_if_same(link, mapping->inode);
	ssize_t length = fd == -ESTALE ? readlink(link, target, sizeof(target) - 1) : -1;

	if (length < 0)
		return fd;
	target[length] = '\0';
	return text_ends_with(target, mapping->path) ? file_open_regular(link) : fd;
}

int procfs_open_mapped_file(const struct mapping_record *mapping)
{
	char path[PATH_MAX + 64];

	if (!mapping->inode || mapping->path[0] != '/')
		return -ENOENT;

	int fd = open_through_range(mapping);

	if (fd < 0) {
		snprintf(path, sizeof(path), "/proc/%u/root%s", mapping->tid, mapping->path);
		fd = open_if_same(path, mapping->inode);
	}
	if (fd < 0)
		fd = open_if_same(mapping->path, mapping->inode);
	if (fd < 0) {
		snprintf(path, sizeof(path), "/proc/%u/exe", mapping->tid);
		fd = open_if_same(path, mapping->inode);
	}
	return fd;
}
