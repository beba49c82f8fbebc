// SPDX-License-Identifier: GPL-2.0-only
/*
 * Branches and hints are told by their bits: capstone 4 knows nothing after ARMv8.2, and versions
 * disagree on names. Every word is an instruction here, so one that is unknown need not end a walk.
 */

#include <endian.h>

#include "arch/instruction.h"
#include "util/text.h"

enum {
	LINK_REGISTER = 30,
	STACK_POINTER = 31,
	ZERO_REGISTER = 31,
	NOP = 0xd503201f,
};

static uint32_t field(uint32_t word, unsigned int first, unsigned int width)
{
	return (word >> first) & ((1U << width) - 1);
}

static void set_relative(struct instruction *out, enum control control, uint32_t words,
			 unsigned int width)
{
	uint64_t sign = UINT64_C(1) << (width - 1);

	out->control = control;
	out->destination = operand_immediate(out->address + ((words ^ sign) - sign) * 4);
	out->emulated = true;
}

static void decode_register_branch(uint32_t word, struct instruction *out)
{
	static const enum control controls[] = { CONTROL_JUMP, CONTROL_CALL, CONTROL_RETURN,
						 CONTROL_TRAP };
	bool authenticates = field(word, 11, 1);

	out->control = controls[field(word, 21, 2)];
	out->destination = operand_register(field(word, 5, 5), 8);
	out->emulated = !authenticates;
	out->refused = authenticates;
}

static bool decode_control(uint32_t word, struct instruction *out)
{
	static const enum condition conditions[16] = {
		[0] = CONDITION_EQUAL, [1] = CONDITION_UNEQUAL, [2] = CONDITION_NOT_BELOW,
		[3] = CONDITION_BELOW, [8] = CONDITION_ABOVE,	[9] = CONDITION_NOT_ABOVE,
	};
	bool top_bit = field(word, 31, 1);

	if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
		set_relative(out, top_bit ? CONTROL_CALL : CONTROL_JUMP, field(word, 0, 26), 26);
	} else if ((word & 0xff000010) == 0x54000000) { /* b.cond */
		set_relative(out, CONTROL_BRANCH, field(word, 5, 19), 19);
		out->condition = conditions[field(word, 0, 4)];
	} else if ((word & 0x7e000000) == 0x34000000) { /* cbz, cbnz */
		set_relative(out, CONTROL_BRANCH, field(word, 5, 19), 19);
		out->condition = field(word, 24, 1) ? CONDITION_UNEQUAL : CONDITION_EQUAL;
		if (field(word, 0, 5) != ZERO_REGISTER)
			out->compared = operand_register(field(word, 0, 5), top_bit ? 8 : 4);
	} else if ((word & 0x7e000000) == 0x36000000) { /* tbz, tbnz */
		set_relative(out, CONTROL_BRANCH, field(word, 5, 14), 14);
	} else if ((word & 0xfe000000) == 0xd6000000) { /* br, blr, ret */
		decode_register_branch(word, out);
	} else if ((word & 0xffe0001f) == 0xd4200000 || word <= UINT16_MAX) { /* brk, udf */
		out->control = CONTROL_TRAP;
	} else {
		return false;
	}
	return true;
}

static bool decode_hint(uint32_t word, struct instruction *out)
{
	bool marks_branch_target = (word & 0xffffff3f) == 0xd503241f;

	if ((word & 0xfffff01f) != NOP)
		return false;
	out->keeps_flags = true;
	out->padding = word == NOP;
	/* The others that compilers use sign or check the return address. */
	if (!out->padding && !marks_branch_target)
		out->clobbered = REGISTER_BIT(LINK_REGISTER);
	return true;
}

static struct operand convert_register(unsigned int name)
{
	if (name >= ARM64_REG_X0 && name <= ARM64_REG_X28)
		return operand_register(name - ARM64_REG_X0, 8);
	if (name >= ARM64_REG_W0 && name <= ARM64_REG_W30)
		return operand_register(name - ARM64_REG_W0, 4);
	if (name == ARM64_REG_X29 || name == ARM64_REG_X30)
		return operand_register(name == ARM64_REG_X29 ? 29 : 30, 8);
	if (name == ARM64_REG_SP || name == ARM64_REG_WSP)
		return operand_register(STACK_POINTER, name == ARM64_REG_SP ? 8 : 4);
	if (name == ARM64_REG_XZR || name == ARM64_REG_WZR)
		return (struct operand){ OPERAND_IMMEDIATE, .size = name == ARM64_REG_XZR ? 8 : 4 };
	if (name >= ARM64_REG_D0 && name <= ARM64_REG_D31)
		return operand_register(UNTRACKED_REGISTER, 8);
	if (name >= ARM64_REG_S0 && name <= ARM64_REG_S31)
		return operand_register(UNTRACKED_REGISTER, 4);
	return operand_register(name == ARM64_REG_INVALID ? NO_REGISTER : UNTRACKED_REGISTER, 16);
}

static struct operand convert(const cs_arm64 *in, unsigned int index)
{
	const cs_arm64_op *op = &in->operands[index];
	struct operand operand = { 0 };

	if (index >= in->op_count || (op->shift.type && op->shift.type != ARM64_SFT_LSL))
		return operand;
	if (op->type == ARM64_OP_IMM)
		return operand_immediate((uint64_t)op->imm << (op->shift.value % 64));
	if (op->type == ARM64_OP_REG) {
		operand = convert_register(op->reg);
		operand.sign_extended = op->ext >= ARM64_EXT_SXTB;
		if (op->ext && op->ext != ARM64_EXT_UXTX && op->ext != ARM64_EXT_SXTX)
			operand.size = 4;
	} else if (op->type == ARM64_OP_MEM) {
		operand = operand_memory(convert_register(op->mem.base).base, op->mem.disp, 8);
		operand.index = convert_register(op->mem.index).base;
	}
	operand.shift = op->shift.value;
	return operand;
}

/* A load or store of `count` registers; `size` is 0 where it is the register's own. */
static bool translate_transfer(const cs_insn *insn, unsigned int count, uint8_t size,
			       struct instruction *out)
{
	const cs_arm64 *in = &insn->detail->arm64;
	struct operand memory = convert(in, count), step = convert(in, count + 1);
	struct operand base = operand_register(memory.base, 8);

	if (memory.kind != OPERAND_MEMORY)
		return false;
	if (step.kind == OPERAND_IMMEDIATE) {
		instruction_add(out, base, base, step);
		memory.number = 0;
	} else if (in->writeback) {
		instruction_add(out, base, base, operand_immediate(memory.number));
	}
	for (unsigned int i = 0; i < count; i++) {
		struct operand data = convert(in, i);

		memory.size = size ? size : data.size;
		if (text_starts_with(insn->mnemonic, "st"))
			instruction_move(out, memory, data);
		else
			instruction_move(out, data, memory);
		memory.number += memory.size;
	}
	return true;
}

static bool translate_known(const cs_insn *insn, struct instruction *out)
{
	const cs_arm64 *in = &insn->detail->arm64;
	struct operand first = convert(in, 0), second = convert(in, 1), third = convert(in, 2);

	switch (insn->id) {
	case ARM64_INS_ADR:
	case ARM64_INS_ADRP:
		/* So are literal loads, but kernels before 6.12 mishandle those. */
		out->emulated = true;
		/* fall through */
	case ARM64_INS_MOV:
		instruction_move(out, first, second);
		return true;
	case ARM64_INS_ADD:
		instruction_add(out, first, second, third);
		return true;
	case ARM64_INS_SUB:
		if (third.kind == OPERAND_IMMEDIATE)
			instruction_add(out, first, second, operand_immediate(-third.number));
		return third.kind == OPERAND_IMMEDIATE;
	case ARM64_INS_CMP:
		if (second.kind == OPERAND_IMMEDIATE) {
			out->compared = first;
			out->compared_with = second.number;
		}
		return true;
	case ARM64_INS_CCMN:
	case ARM64_INS_CCMP:
	case ARM64_INS_CMN:
	case ARM64_INS_PRFM:
	case ARM64_INS_TST:
		return true;
	case ARM64_INS_LDR:
	case ARM64_INS_LDUR:
	case ARM64_INS_STLR:
	case ARM64_INS_STR:
	case ARM64_INS_STUR:
		return translate_transfer(insn, 1, 0, out);
	case ARM64_INS_LDRB:
	case ARM64_INS_STRB:
		return translate_transfer(insn, 1, 1, out);
	case ARM64_INS_LDRH:
	case ARM64_INS_STRH:
		return translate_transfer(insn, 1, 2, out);
	case ARM64_INS_LDRSW:
		return translate_transfer(insn, 1, 4, out);
	case ARM64_INS_LDP:
	case ARM64_INS_STP:
		return translate_transfer(insn, 2, 0, out);
	default:
		return false;
	}
}

/* A trap between an exclusive load and its store would make the store fail for ever. */
static void translate_other(const cs_insn *insn, uint32_t word, struct instruction *out)
{
	const cs_arm64 *in = &insn->detail->arm64;
	bool accesses_memory = (word & 0x0a000000) == 0x08000000;
	bool is_system = (word & 0xfe000000) == 0xd4000000;

	out->barrier = accesses_memory || (is_system && insn->id != ARM64_INS_MRS);
	instruction_clobber(out,
			    insn->id == ARM64_INS_SVC ? operand_register(0, 8) : convert(in, 0));
	for (unsigned int i = 1; accesses_memory && i < in->op_count; i++) {
		struct operand operand = convert(in, i);

		if (operand.kind == OPERAND_REGISTER ||
		    (operand.kind == OPERAND_MEMORY && in->writeback))
			instruction_clobber(out, operand_register(operand.base, 8));
	}
}

bool decode_aarch64(const struct decoder *decoder, struct cursor bytes, struct instruction *out)
{
	struct cursor start = bytes;
	uint64_t address = out->address;
	cs_insn *insn = decoder->scratch;
	uint32_t word;

	if (address % sizeof(word) || !cursor_u32(&start, &word))
		return false;
	word = le32toh(word);
	out->size = sizeof(word);
	if (decode_control(word, out) || decode_hint(word, out))
		return true;
	if (!cs_disasm_iter(decoder->handle, &bytes.at, &bytes.left, &address, insn)) {
		/*
		 * Results go to the lowest field, or for a compare-and-swap to the one at bit 16.
		 */
		out->clobbered =
			(REGISTER_BIT(field(word, 0, 5)) | REGISTER_BIT(field(word, 16, 5))) &
			~REGISTER_BIT(ZERO_REGISTER);
		out->barrier = true;
	} else if (translate_known(insn, out)) {
		out->keeps_flags = out->effect_count && !insn->detail->arm64.update_flags;
	} else {
		translate_other(insn, word, out);
	}
	return true;
}
