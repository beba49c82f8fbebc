// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ARCH_FLOW_H
#define MEMPROBE_ARCH_FLOW_H

/*
 * Reads a function's machine code to find where probes belong: x86_64, x32, i386 and aarch64.
 * The code is untrusted and the work is bounded. What cannot be shown is answered with a reason.
 * All addresses are the file's own virtual ones, not file offsets.
 */

#include "arch/place.h"
#include "util/cursor.h"
#include "util/vector.h"

/* What the loader puts in a slot of the global offset table. */
struct code_link {
	/* The symbol, or NULL. For an IRELATIVE slot, an IFUNC symbol at the resolver's address. */
	const char *name;
	/* This file's own definition, of a variable too; 0 if it has none, or only an IFUNC. */
	uint64_t address;
};

/* One file, as its owner reads it. Bytes and names must outlive the answers. */
struct code_reader {
	const struct arch *arch;
	void *context;
	/* From `address` to the end of its loaded segment; jump tables are read this way too. */
	bool (*bytes)(void *context, uint64_t address, struct cursor *bytes);
	/* The .eh_frame entry, or else the sized function symbol, that holds `address`. */
	bool (*bounds)(void *context, uint64_t address, uint64_t *start, uint64_t *end);
	/* The JUMP_SLOT, GLOB_DAT or IRELATIVE relocation at `slot`. PLT stubs are decoded here. */
	bool (*link)(void *context, uint64_t slot, struct code_link *link);
	/* DT_PLTGOT, which i386 stubs expect in %ebx; else 0. */
	uint64_t got;
};

enum {
	FLOW_MAX_ARGUMENTS = 8,
	FLOW_REASON_SIZE = 128,
};

struct entry_request {
	/* The wanted values at the function's entry. PLACE_NONE marks an unused one. */
	struct place arguments[FLOW_MAX_ARGUMENTS];
	/* Calls in which arguments[pointer] is NULL need not reach the site. */
	bool skip_null;
	unsigned int pointer;
	/* The stack pointer and return address must be as at entry, as a uretprobe needs. */
	bool keep_frame;
};

struct entry_site {
	uint64_t address;
	struct place arguments[FLOW_MAX_ARGUMENTS];
	/* Added to the stack pointer at the site, gives the one at entry. */
	int64_t sp_adjustment;
	/* The kernel emulates the instruction, which costs a fraction of stepping it. */
	bool emulated;
	char reason[FLOW_REASON_SIZE]; /* why not, if not */
};

/*
 * The cheapest place that each call passes exactly once, before it changes any memory but its
 * stack. That is the entry itself when nothing better can be shown. Returns 0 or -ENOMEM.
 */
int flow_find_entry(const struct code_reader *reader, uint64_t function,
		    const struct entry_request *request, struct entry_site *site);

/* An instruction, and where a value is just before it runs. */
struct value_site {
	uint64_t address;
	struct place value;
};

/* A jump to a named function through the global offset table. */
struct tail_call {
	const char *name;
	/* This file defines it and its sites are included, though another file may interpose. */
	bool followed;
	/*
	 * The name is one of old glibc's hook variables, followed to what it holds at the start.
	 * The calls of a program that sets it end elsewhere.
	 */
	bool hook;
};

struct flow_sites {
	VECTOR(struct value_site) sites; /* by rising address */
	VECTOR(struct tail_call) tail_calls;
	bool leaf; /* calls nothing */
	/* Empty, or why sites may be missing. Tail calls that were not followed do not set it. */
	char incomplete[FLOW_REASON_SIZE];
};

void flow_sites_fini(struct flow_sites *sites);

static inline void cleanup_flow_sites_fini(struct flow_sites *sites)
{
	flow_sites_fini(sites);
}

/*
 * Every instruction that can end a call, with the result. The stack pointer there is the one at
 * entry. Most are returns; a tail call of memset or the like is one too, whose result is its first
 * argument. Other functions may share a site. Returns 0 or -ENOMEM; release `returns` either way.
 */
int flow_find_returns(const struct code_reader *reader, uint64_t function,
		      struct flow_sites *returns);

/*
 * Every instruction that stores a word through the pointer that is at `pointer` on entry, in the
 * function or those it calls, with the word. Finding none is incomplete. Returns as above.
 */
int flow_find_stores(const struct code_reader *reader, uint64_t function, struct place pointer,
		     struct flow_sites *stores);

struct flow_callees {
	VECTOR(struct code_link) links; /* named only where reached through the offset table */
};

void flow_callees_fini(struct flow_callees *callees);

static inline void cleanup_flow_callees_fini(struct flow_callees *callees)
{
	flow_callees_fini(callees);
}

/*
 * The functions that this one can be seen to call or jump to, each once. The callees of those that
 * it jumps to are among them. Returns 0 or -ENOMEM; release `callees` either way.
 */
int flow_find_callees(const struct code_reader *reader, uint64_t function,
		      struct flow_callees *callees);

#endif
