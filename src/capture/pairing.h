// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CAPTURE_PAIRING_H
#define MEMPROBE_CAPTURE_PAIRING_H

/*
 * Turns the entries and returns of allocator functions, given in time order, into one event for
 * each call that the program made.
 */

#include "event/emitter.h"
#include "probe/definitions.h"
#include "stack/address_space.h"

struct caller {
	uint32_t pid; /* of the process whose heaps the thread uses */
	uint32_t tid;
};

struct call {
	enum call_kind kind;
	uint16_t heap;
	uint32_t function; /* any number that tells this function from the others */
	bool result_is_stored; /* for these two, see struct probe_site */
	bool always_returns;
	/* Set where stacks are too poor to tell nesting: a lower `sp` then means a nested call. */
	bool nests_by_sp;
	uint64_t sp; /* at the function's first instruction; its return must bring the same */
	uint64_t size; /* UINT64_MAX where the product of the arguments overflows */
	uint64_t pointer; /* the block to resize or release */
};

struct pairing;

/* NULL without memory. */
struct pairing *pairing_new(struct emitter *emitter);
void pairing_free(struct pairing *pairing);

/* An allocating or resizing call. `stack` starts at the function, may be empty, and is altered. */
int pairing_enter(struct pairing *pairing, struct caller caller, const struct call *call,
		  struct unwound *stack, struct error *err);

int pairing_release(struct pairing *pairing, struct caller caller, const struct call *call,
		    struct error *err);

/* The thread stores a block through an `out` parameter. */
void pairing_store(struct pairing *pairing, struct caller caller, uint64_t block);

/* A return that ends no pending call is ignored. */
int pairing_return(struct pairing *pairing, struct caller caller, uint64_t sp, uint64_t returned,
		   struct error *err);

/*
 * Interns the stack of something else that the thread does, completing it where a pending
 * uretprobe hides its outer part. `*within_malloc` tells whether that heap's allocator is at work.
 */
int pairing_place(struct pairing *pairing, struct caller caller, uint64_t sp, struct unwound *stack,
		  uint32_t *stack_index, bool *within_malloc);

int pairing_end_thread(struct pairing *pairing, uint32_t tid, struct error *err);

/* On exec or exit, after its threads have ended. */
void pairing_end_process(struct pairing *pairing, uint32_t pid);

/* After a loss, a pending call might be paired with another's return: drops them all. */
void pairing_forget_calls(struct pairing *pairing);

#endif
