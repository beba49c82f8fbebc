// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_STORE_EVENT_DETAILS_H
#define MEMPROBE_STORE_EVENT_DETAILS_H

/* The rare events, stored plainly as a kind and counted fields, so that both can be added to. */

#include "event/catalog.h"
#include "event/event.h"
#include "store/format.h"

void event_details_put(const struct event *event, struct draft *draft);

/* Sets the event's kind and fields. Returns false for a kind from a later release. */
bool event_details_get(struct event *event, const struct catalog *catalog, struct chunk *chunk);

#endif
