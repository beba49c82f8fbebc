// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_PROBE_OWNERSHIP_H
#define MEMPROBE_PROBE_OWNERSHIP_H

/*
 * Whose private events are whose. A group's name ends in a random number, and its owner locks that
 * byte of tracefs's table before it registers anything. The kernel drops the lock when the owner
 * dies, and every container sees the same file, so no pid, clock or shared folder is involved.
 */

#include <stdbool.h>

#include "util/error.h"

enum {
	GROUP_NAME_SIZE = 48
};

/* Names a new private group, and returns the descriptor that keeps it alive. */
int ownership_claim(char group[GROUP_NAME_SIZE], struct error *err);

/* Returns how many events have a dead owner, and removes them if asked to. */
int ownership_sweep(bool remove, struct error *err);

/* Waits for other runs of install and uninstall, and returns the descriptor that holds them off. */
int ownership_lock_installation(struct error *err);

#endif
