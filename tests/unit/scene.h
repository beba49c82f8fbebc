// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_TESTS_SCENE_H
#define MEMPROBE_TESTS_SCENE_H

/* Stages a made-up recording for the analysis. Any failure fails the test. */

#include "analysis/findings.h"

enum {
	SCENE_PID = 100,
	SCENE_START_NS = 1000000,
};

struct scene {
	struct findings findings;
	uint32_t pid; /* of the events to come */
	uint32_t tid;
	uint16_t heap;
	uint64_t time_ns;
	uint64_t next_address;
};

/* Starts process SCENE_PID. `options` may be NULL. */
void scene_init(struct scene *scene, const struct findings_options *options);
void scene_fini(struct scene *scene);

/*
 * Frames from the inside out, between '|', each FUNCTION[;FILE[;MODULE]]. Equal text, equal site.
 */
uint32_t scene_stack(struct scene *scene, const char *frames);

/* Fills in the pid, the tid and the time. */
void scene_send(struct scene *scene, struct event event);

/* Starts a process and makes it the one that events come from. */
void scene_start(struct scene *scene, uint32_t pid, enum process_origin origin);

/* Returns the block's address. */
uint64_t scene_allocate(struct scene *scene, uint32_t stack, uint64_t size);
uint64_t scene_resize(struct scene *scene, uint64_t address, uint32_t stack, uint64_t size);
void scene_release(struct scene *scene, uint64_t address);

/* Ends the recording and concludes the findings. */
void scene_finish(struct scene *scene);

/* The site's shown frames between '|', then " via NAME" if it has one. Static storage. */
const char *scene_path(const struct scene *scene, uint32_t stack);

static inline void cleanup_scene_fini(struct scene *scene)
{
	scene_fini(scene);
}

#endif
