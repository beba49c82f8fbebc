// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_STORE_EXCERPT_H
#define MEMPROBE_STORE_EXCERPT_H

/* Writes a stretch of a run as a recording of its own, with only the names and stacks it needs. */

#include "store/checkpoint.h"

struct excerpt;

/* As recording_writer_new(), for events that refer to `source`. */
struct excerpt *excerpt_new(int fd, const char *name, const struct catalog *source);
void excerpt_free(struct excerpt *excerpt);
DEFINE_CLEANUP(struct excerpt *, excerpt_free)

/* Comes first. The checkpoint has taken every event of the run that the excerpt leaves behind. */
int excerpt_start(struct excerpt *excerpt, const struct checkpoint *checkpoint, uint64_t start_ns,
		  struct error *err);

struct sink *excerpt_sink(struct excerpt *excerpt);
int excerpt_finish(struct excerpt *excerpt, uint64_t end_ns, struct error *err);

#endif
