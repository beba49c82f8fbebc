// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CAPTURE_HITS_H
#define MEMPROBE_CAPTURE_HITS_H

/* Reads the samples of one probe set and hands them to pairing as entries and returns. */

#include "capture/taps.h"
#include "probe/probe_set.h"

struct hits;

/*
 * Adds a tap for each of the set's events. The set must outlive the reader, and the reader the
 * taps. Free it after a failure too.
 */
int hits_new(const struct probe_set *set, struct tasks *tasks, struct taps *taps,
	     struct hits **created, struct error *err);
void hits_free(struct hits *hits);

/* See fitter_adjust. */
void hits_adjust(struct hits *hits);

#endif
