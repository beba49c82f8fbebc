// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CAPTURE_LAUNCH_H
#define MEMPROBE_CAPTURE_LAUNCH_H

/* A child that waits, before its exec, until it has been tapped. */

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

#include "capture/account.h"

enum {
	STATUS_SIGNALLED = 128 /* plus the signal's number, as a shell gives it */
};

struct launch_options {
	char *const *command;
	const struct account *account; /* NULL to stay who we are */
	const sigset_t *signal_mask; /* the child's */
	bool stdout_to_stderr;
};

/* All zeroes is no child. */
struct launch {
	pid_t pid;
	char *path;
	uid_t uid;
	gid_t gid;
	int channel;
	bool exited;
	int status; /* as a shell gives it: 126 or 127 too, if the program could not be run */
};

/* Forks. Call it first, so that the child inherits nothing of ours: no descriptor, no limit. */
int launch_prepare(struct launch *launch, const struct launch_options *options, struct error *err);

int launch_start(struct launch *launch, struct error *err);

/* Collects the child if it has ended. Never waits. */
bool launch_has_exited(struct launch *launch);

/* A child that was never started ends; one that was runs on. */
void launch_fini(struct launch *launch);

#endif
