// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_PROBE_SIGHTINGS_H
#define MEMPROBE_PROBE_SIGHTINGS_H

/* Which of the user's own functions were found in some file, over any number of plans. */

#include <stddef.h>

#include "probe/definitions.h"

struct binary;
struct sightings;

/* The definitions must be complete, and outlive the result. NULL without memory. */
struct sightings *sightings_new(const struct definitions *definitions);
void sightings_free(struct sightings *sightings);
DEFINE_CLEANUP(struct sightings *, sightings_free)

/*
 * Describes the `index`th function that no file has defined so far, with its line and the nearest
 * names, in a message for the user. False past the last.
 */
bool sightings_missing(const struct sightings *sightings, size_t index, struct error *description);

/* For plans. Returns 0 or -ENOMEM. */
int sightings_look_at(struct sightings *sightings, const struct binary *binary);

#endif
