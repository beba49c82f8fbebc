// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_TESTS_HISTORIES_H
#define MEMPROBE_TESTS_HISTORIES_H

/* A run held in memory, and its way to and from a recording, for the tests of src/store. */

#include "event/catalog.h"
#include "event/event.h"

struct history {
	struct sink sink; /* appends to `events` */
	struct catalog *catalog;
	VECTOR(struct event) events;
};

struct history *history_new(void);
void history_free(struct history *history);
DEFINE_CLEANUP(struct history *, history_free)

/* An empty file in memory. */
int history_file(void);

/* A file in memory that holds the bytes. */
int history_file_of(const void *bytes, size_t size);

/* Reads the file from its start and returns what recording_read() did. */
int history_try_read(struct history *history, int fd, struct error *err);

/* The same into a new history, for a file that must open. */
struct history *history_read(int fd);

/* Adds a stack that shares outer frames with an earlier one, with any names that it needs. */
uint32_t history_add_stack(struct catalog *catalog);

uint64_t random_below(uint64_t limit);

#endif
