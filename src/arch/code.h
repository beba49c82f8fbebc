// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ARCH_CODE_H
#define MEMPROBE_ARCH_CODE_H

/* One file's instructions, decoded on demand for one question and within one budget of work. */

#include "arch/flow.h"
#include "arch/state.h"
#include "util/hash_table.h"

struct code {
	const struct code_reader *reader;
	struct decoder decoder;
	struct hash_table instructions;
	struct hash_table parts;
	struct hash_table callees;
	struct hash_table links;
	size_t steps_left;
	bool exhausted;
	bool out_of_memory;
};

/* Returns 0, -ENOMEM, or -ENOTSUP for a CPU without a decoder. Call code_fini in every case. */
int code_init(struct code *code, const struct code_reader *reader);
void code_fini(struct code *code);

static inline void cleanup_code_fini(struct code *code)
{
	code_fini(code);
}

/* Counts a unit of work. False once the budget or the memory has run out. */
bool code_spend(struct code *code);

/* False for bytes that are no instruction, and when code_spend fails. */
bool code_decode(struct code *code, uint64_t address, struct instruction *instruction);

/* Only what has been decoded already. Valid until the next call that may decode. */
const struct instruction *code_decoded(const struct code *code, uint64_t address);

/* A function's body, or a piece that the compiler split off it. */
struct code_part {
	uint64_t start, end; /* both 0 where the file gives no bounds */
	bool swept; /* decodes from end to end, so its instruction boundaries are known */
};

struct code_part code_part_at(struct code *code, uint64_t address);

static inline bool code_part_holds(struct code_part part, uint64_t address)
{
	return address >= part.start && address < part.end;
}

/* Whether sweeping a part has found an instruction that starts here. */
bool code_is_boundary(const struct code *code, uint64_t address);

/* Where a jump or a call leads. Neither a name nor an address means that it is not known. */
struct destination {
	struct code_link link;
	bool linked; /* through the global offset table, perhaps by way of a stub */
	bool hook; /* see struct tail_call */
};

struct destination code_destination(struct code *code, const struct instruction *instruction,
				    const struct state *state);

/* Whether execution can go on after a call. If so, applies the call to `state`. */
bool code_call_returns(struct code *code, const struct instruction *call,
		       struct destination destination, struct state *state);

/* Whether a function of this name is known never to return. NULL is allowed. */
bool code_name_is_noreturn(const char *name);

#endif
