// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CAPTURE_PROCFS_H
#define MEMPROBE_CAPTURE_PROCFS_H

/* What /proc says of a running process. Each call returns a negative errno once it is gone. */

#include "capture/kernel_record.h"
#include "util/error.h"
#include "util/vector.h"

struct procfs_status {
	char name[64];
	uint32_t pid; /* of the process that the thread belongs to */
	uint32_t parent_pid;
	bool stop_pending; /* a SIGSTOP for this very thread */
};

int procfs_status(uint32_t tid, struct procfs_status *status);

struct procfs_activity {
	char state; /* as ps shows it */
	uint64_t user_ticks;
};

/* These two are false once the thread has begun to exit. */
bool procfs_activity(uint32_t tid, struct procfs_activity *activity);
bool procfs_is_running(uint32_t tid);

/* Whether its stacks lie at random addresses. */
bool procfs_has_random_layout(uint32_t tid);

int procfs_resident_bytes(uint32_t pid, uint64_t *bytes);

/* These append to the list. A cgroup's members include those of the cgroups beneath it. */
int procfs_processes(pid_list *pids);
int procfs_threads(uint32_t pid, pid_list *tids);
int procfs_cgroup_members(int cgroup_folder, pid_list *pids);

/* Visits the executable mappings, as the thread sees them. A visitor's failure is returned. */
int procfs_walk_mappings(uint32_t pid, uint32_t tid,
			 int (*visit)(void *context, const struct mapping_record *mapping,
				      struct error *err),
			 void *context, struct error *err);

/* Opens the file that is really mapped, even if deleted, replaced or in another namespace. */
int procfs_open_mapped_file(const struct mapping_record *mapping);

#endif
