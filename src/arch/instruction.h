// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ARCH_INSTRUCTION_H
#define MEMPROBE_ARCH_INSTRUCTION_H

/* A machine instruction reduced to what the analysis follows, in the same terms for every CPU. */

#include <capstone.h>

#include "arch/arch.h"
#include "util/cursor.h"

enum {
	TRACKED_REGISTERS = 32, /* DWARF numbers below this */
	UNTRACKED_REGISTER = 0xfe,
	NO_REGISTER = 0xff,
	MAX_INSTRUCTION_SIZE = 15,
};

enum operand_kind {
	OPERAND_NONE, /* as a source: any value */
	OPERAND_REGISTER,
	OPERAND_IMMEDIATE,
	OPERAND_MEMORY, /* at base + (index << shift) + number */
};

struct operand {
	uint8_t kind;
	uint8_t size;
	uint8_t base; /* also the register of OPERAND_REGISTER, which `shift` then applies to */
	uint8_t index;
	uint8_t shift;
	bool sign_extended;
	int64_t number;
};

/* target = source + addend. All of an instruction's effects read the state before it. */
struct effect {
	struct operand target, source, addend;
};

enum control {
	CONTROL_NEXT,
	CONTROL_JUMP,
	CONTROL_BRANCH,
	CONTROL_CALL,
	CONTROL_RETURN,
	CONTROL_TRAP,
};

/* When a branch is taken. The orders are unsigned. */
enum condition {
	CONDITION_OTHER,
	CONDITION_EQUAL,
	CONDITION_UNEQUAL,
	CONDITION_ABOVE,
	CONDITION_NOT_ABOVE,
	CONDITION_BELOW,
	CONDITION_NOT_BELOW,
};

struct instruction {
	uint64_t address;
	uint8_t size;
	enum control control;
	enum condition condition;
	struct operand destination;
	uint16_t popped; /* bytes of arguments that a return removes */

	struct effect effects[3];
	uint8_t effect_count;
	uint64_t clobbered; /* registers that get any value, unless an effect says which */

	struct operand compared; /* with `compared_with`, for the next branch */
	uint64_t compared_with;
	bool keeps_flags;

	bool emulated; /* by the kernel, under a uprobe */
	bool refused; /* the kernel takes no uprobe here */
	bool barrier; /* no probe may move past it */
	bool padding;
	bool locked; /* old glibc jumps over the lock prefix, into the instruction */
};

static inline uint64_t instruction_end(const struct instruction *instruction)
{
	return instruction->address + instruction->size;
}

static inline struct operand operand_register(uint8_t dwarf_number, uint8_t size)
{
	return (struct operand){ .kind = OPERAND_REGISTER, .size = size, .base = dwarf_number };
}

static inline struct operand operand_immediate(int64_t number)
{
	return (struct operand){ .kind = OPERAND_IMMEDIATE, .size = 8, .number = number };
}

static inline struct operand operand_memory(uint8_t base, int64_t offset, uint8_t size)
{
	return (struct operand){ OPERAND_MEMORY, size, base, NO_REGISTER, .number = offset };
}

static inline void instruction_add(struct instruction *instruction, struct operand target,
				   struct operand source, struct operand addend)
{
	instruction->effects[instruction->effect_count++] =
		(struct effect){ target, source, addend };
}

static inline void instruction_move(struct instruction *instruction, struct operand target,
				    struct operand source)
{
	instruction_add(instruction, target, source, operand_immediate(0));
}

static inline void instruction_clobber(struct instruction *instruction, struct operand target)
{
	if (target.kind == OPERAND_MEMORY)
		instruction_move(instruction, target, (struct operand){ 0 });
	else if (target.kind == OPERAND_REGISTER && target.base < TRACKED_REGISTERS)
		instruction->clobbered |= REGISTER_BIT(target.base);
}

struct decoder {
	const struct arch *arch;
	csh handle;
	cs_insn *scratch;
};

/* These fill in an instruction that is zero but for its address. False if the bytes are none. */
bool decode_x86(const struct decoder *decoder, struct cursor bytes, struct instruction *out);
bool decode_aarch64(const struct decoder *decoder, struct cursor bytes, struct instruction *out);

#endif
