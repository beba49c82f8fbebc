// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CAPTURE_TARGET_H
#define MEMPROBE_CAPTURE_TARGET_H

/*
 * Finds the first processes of each kind of target, and the allocators in them. Running processes
 * must already have the tap for task records, so that nothing falls between it and /proc.
 */

#include "capture/follower.h"
#include "capture/launch.h"
#include "capture/procfs.h"

/* Checks that we may trace each pid, and turns threads' ids into their processes'. */
int target_resolve_pids(const pid_list *given, pid_list *pids, struct error *err);

/* Sets the run's command to that of a running process. */
int target_describe(struct catalog *catalog, uint32_t pid, struct error *err);

int target_open_cgroup(const char *path, int *folder, struct error *err);

int target_find_launched(struct follower *follower, const struct launch *launch, struct error *err);
int target_find_in_cgroup(struct follower *follower, int folder, struct error *err);
int target_find_on_machine(struct follower *follower, struct error *err);

#endif
