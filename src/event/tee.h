// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_EVENT_TEE_H
#define MEMPROBE_EVENT_TEE_H

#include "event/event.h"

/* A sink that feeds two others, in order. */
struct tee {
	struct sink sink;
	struct sink *first;
	struct sink *second;
};

struct sink *tee_init(struct tee *tee, struct sink *first, struct sink *second);

#endif
