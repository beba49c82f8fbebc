// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CLI_PROGRESS_H
#define MEMPROBE_CLI_PROGRESS_H

/* What a live session tells on stderr: warnings as they come, running figures, and the summary. */

#include "event/catalog.h"
#include "event/event.h"

struct progress;

/* NULL without memory. */
struct progress *progress_new(const struct catalog *catalog);
void progress_free(struct progress *progress);
DEFINE_CLEANUP(struct progress *, progress_free)

struct sink *progress_sink(struct progress *progress);

/* Takes the running figures off the terminal, before anything else is said. */
void progress_clear(struct progress *progress);

void progress_summarise(struct progress *progress);

#endif
