// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CAPTURE_GUARDIAN_H
#define MEMPROBE_CAPTURE_GUARDIAN_H

/* A process that outlives a killed recorder just long enough to continue its paced threads. */

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "util/error.h"

/* All zeroes is none. */
struct guardian {
	pid_t pid;
	int lifeline;
	uint8_t *wards; /* shared with it: a bit for each thread id */
};

int guardian_start(struct guardian *guardian, struct error *err);

/* Ends it without its doing anything. */
void guardian_dismiss(struct guardian *guardian);

void guardian_set_ward(struct guardian *guardian, uint32_t tid, bool is_ward);

#endif
