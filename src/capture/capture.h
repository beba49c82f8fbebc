// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CAPTURE_CAPTURE_H
#define MEMPROBE_CAPTURE_CAPTURE_H

/*
 * The live source of events. Call capture_open, then capture_step until capture_is_over or the
 * user has had enough, then capture_finish. The sink is called on the caller's thread.
 */

#include "capture/allocators.h"
#include "capture/launch.h"
#include "capture/procfs.h"

enum target_kind {
	TARGET_NONE,
	TARGET_COMMAND,
	TARGET_PIDS,
	TARGET_AWAITED, /* the next process to take a name */
	TARGET_CGROUP,
	TARGET_MACHINE,
};

struct capture_options {
	enum target_kind target;
	struct launch_options launch;
	pid_list pids;
	const char *awaited_name;
	const char *cgroup;
	enum run_mode mode;
	struct allocator_options allocators;
	bool mappings; /* record the mmap heap */
	bool switches;
	bool debuginfod;
	bool unpaced; /* rather lose samples than trace the target: see pacer.h */
};

/* Frees the lists. */
void capture_options_fini(struct capture_options *options);

struct capture;

/*
 * For TARGET_COMMAND, `launch` is prepared, and is to be started after this call. All the arguments
 * must outlive the capture.
 */
int capture_open(const struct capture_options *options, const struct launch *launch,
		 struct catalog *catalog, struct sink *sink, struct capture **opened,
		 struct error *err);

/* Removes the probes. The targets run on. */
void capture_close(struct capture *capture);

/* Waits and works for about a tenth of a second at most. */
int capture_step(struct capture *capture, struct error *err);

/* The first process recorded; 0 while it is awaited, and for a cgroup or the machine. */
uint32_t capture_main_pid(const struct capture *capture);

/* Whether any recorded process is running at this moment. */
bool capture_has_survivors(const struct capture *capture);

/* Whether every target has ended. A cgroup and the machine never do. */
bool capture_is_over(const struct capture *capture);

/* Puts a warning into the stream. */
int capture_warn(struct capture *capture, bool incomplete, const char *text, struct error *err);

/* Lets the targets go, yields the remaining events, and sets the run's end. */
int capture_finish(struct capture *capture, struct error *err);

#endif
