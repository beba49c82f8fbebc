// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_PROBE_SIGHTINGS_H
#define MEMPROBE_PROBE_SIGHTINGS_H

/* Which of the user's own functions were found in some file, over any number of plans. */

#include <stddef.h>

#include "probe/definitions.h"

struct binary;
struct detours;
struct sightings;

/* The definitions must be complete, and outlive the result. NULL without memory. */
struct sightings *sightings_new(const struct definitions *definitions);
void sightings_free(struct sightings *sightings);
DEFINE_CLEANUP(struct sightings *, sightings_free)

/*
 * Describes the `index`th function that no file has defined so far, with its line and the nearest
 * names, or that returns from where it cannot be probed. False past the last. The code
 * is ENOENT for the former; the latter means that calls are missing.
 */
bool sightings_missing(const struct sightings *sightings, size_t index, struct error *description);

/* For plans. The first returns 0 or -ENOMEM; the second, NULL if the user defined nothing. */
int sightings_look_at(struct sightings *sightings, const struct binary *binary);
struct detours *sightings_detours(struct sightings *sightings);

#endif
