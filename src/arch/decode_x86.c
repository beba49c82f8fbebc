// SPDX-License-Identifier: GPL-2.0-only
#include "arch/instruction.h"
#include "util/macros.h"

#define NUMBERED(n)                                                             \
	{                                                                       \
		X86_REG_R##n, X86_REG_R##n##D, X86_REG_R##n##W, X86_REG_R##n##B \
	}

/* Every name of each general register, by x86_64 DWARF number. */
static const x86_reg register_names[][5] = {
	{ X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH },
	{ X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH },
	{ X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH },
	{ X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH },
	{ X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL },
	{ X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL },
	{ X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL },
	{ X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL },
	NUMBERED(8),
	NUMBERED(9),
	NUMBERED(10),
	NUMBERED(11),
	NUMBERED(12),
	NUMBERED(13),
	NUMBERED(14),
	NUMBERED(15),
};

static const uint8_t i386_numbers[] = { 0, 2, 1, 3, 6, 7, 5, 4 };

/* One instruction on its way from capstone's form to ours. */
struct translation {
	const struct arch *arch;
	const cs_insn *in;
	struct operand first, second;
	struct instruction *out;
};

static uint8_t dwarf_number(const struct arch *arch, unsigned int name)
{
	size_t count = arch == &arch_i386 ? ARRAY_SIZE(i386_numbers) : ARRAY_SIZE(register_names);

	if (name == X86_REG_INVALID || name == X86_REG_EIZ || name == X86_REG_RIZ)
		return NO_REGISTER;
	for (size_t i = 0; i < count; i++)
		for (size_t width = 0; width < ARRAY_SIZE(register_names[i]); width++)
			if (register_names[i][width] == name)
				return arch == &arch_i386 ? i386_numbers[i] : i;
	return UNTRACKED_REGISTER;
}

static struct operand convert_memory(const struct translation *t, const cs_x86_op *op)
{
	struct operand memory =
		operand_memory(dwarf_number(t->arch, op->mem.base), op->mem.disp, op->size);

	if (op->mem.segment == X86_REG_FS || op->mem.segment == X86_REG_GS)
		return operand_memory(UNTRACKED_REGISTER, 0, op->size);
	if (op->mem.base == X86_REG_RIP || op->mem.base == X86_REG_EIP)
		return operand_memory(NO_REGISTER, instruction_end(t->out) + op->mem.disp,
				      op->size);
	memory.index = dwarf_number(t->arch, op->mem.index);
	memory.shift = op->mem.scale > 1 ? __builtin_ctz(op->mem.scale) : 0;
	return memory;
}

static struct operand convert(const struct translation *t, unsigned int index)
{
	const cs_x86_op *op = &t->in->detail->x86.operands[index];

	if (index >= t->in->detail->x86.op_count)
		return (struct operand){ 0 };
	if (op->type == X86_OP_REG)
		return operand_register(dwarf_number(t->arch, op->reg), op->size);
	return op->type == X86_OP_MEM ? convert_memory(t, op) : operand_immediate(op->imm);
}

static struct operand whole_register(const struct translation *t, x86_reg name)
{
	return operand_register(dwarf_number(t->arch, name), t->arch->stack_slot_size);
}

static bool same_register(struct operand a, struct operand b)
{
	return a.kind == OPERAND_REGISTER && b.kind == OPERAND_REGISTER && a.base == b.base;
}

static void push(const struct translation *t, struct operand value)
{
	struct operand sp = whole_register(t, X86_REG_RSP);

	instruction_move(t->out, operand_memory(sp.base, -sp.size, sp.size), value);
	instruction_add(t->out, sp, sp, operand_immediate(-sp.size));
}

static void pop(const struct translation *t, x86_reg top_name, struct operand target)
{
	struct operand top = whole_register(t, top_name);

	instruction_add(t->out, whole_register(t, X86_REG_RSP), top, operand_immediate(top.size));
	instruction_move(t->out, target, operand_memory(top.base, 0, top.size));
}

static void load_address(const struct translation *t)
{
	struct operand memory = t->second, offset = operand_immediate(memory.number);
	struct operand base = operand_register(memory.base, t->first.size);

	if (memory.index == NO_REGISTER && memory.base == NO_REGISTER)
		instruction_move(t->out, t->first, offset);
	else if (memory.index == NO_REGISTER)
		instruction_add(t->out, t->first, base, offset);
	else if (!memory.shift && !memory.number)
		instruction_add(t->out, t->first, base, operand_register(memory.index, base.size));
	else
		instruction_clobber(t->out, t->first);
	t->out->padding = t->arch == &arch_i386 && same_register(t->first, base) &&
			  memory.index == NO_REGISTER && !memory.number;
}

/* Instructions that copy words about and leave the flags alone. */
static bool translate_copy(const struct translation *t)
{
	bool narrow = t->in->detail->x86.prefix[2] == X86_PREFIX_OPSIZE;

	switch (t->in->id) {
	case X86_INS_NOP:
		t->out->padding = true;
		return true;
	case X86_INS_ENDBR32:
	case X86_INS_ENDBR64:
		return true;
	case X86_INS_CDQE:
		instruction_move(t->out, operand_register(0, 8), operand_register(0, 4));
		return true;
	case X86_INS_XCHG:
		instruction_move(t->out, t->second, t->first);
		/* fall through */
	case X86_INS_MOV:
	case X86_INS_MOVABS:
	case X86_INS_MOVSXD:
		instruction_move(t->out, t->first, t->second);
		t->out->padding = t->arch == &arch_i386 && same_register(t->first, t->second);
		return true;
	case X86_INS_LEA:
		load_address(t);
		return true;
	case X86_INS_PUSH:
		if (!narrow)
			push(t, t->first);
		return !narrow;
	case X86_INS_POP:
		if (!narrow)
			pop(t, X86_REG_RSP, t->first);
		return !narrow;
	case X86_INS_LEAVE:
		pop(t, X86_REG_RBP, whole_register(t, X86_REG_RBP));
		return true;
	default:
		return false;
	}
}

/* Capstone gives some negative immediates as unsigned numbers of the operation's width. */
static struct operand signed_second(const struct translation *t)
{
	if (t->second.kind == OPERAND_IMMEDIATE && t->first.size == 4)
		return operand_immediate((int32_t)t->second.number);
	return t->second;
}

static bool translate_arithmetic(const struct translation *t)
{
	bool immediate = t->second.kind == OPERAND_IMMEDIATE;

	switch (t->in->id) {
	case X86_INS_ADD:
		instruction_add(t->out, t->first, t->first, signed_second(t));
		return true;
	case X86_INS_SUB:
		if (immediate)
			instruction_add(t->out, t->first, t->first,
					operand_immediate(-signed_second(t).number));
		return immediate;
	case X86_INS_XOR:
		if (!same_register(t->first, t->second) || t->first.size < 4)
			return false;
		instruction_move(t->out, t->first, operand_immediate(0));
		return true;
	case X86_INS_CMP:
		if (immediate) {
			t->out->compared = t->first;
			t->out->compared_with = t->second.number;
		}
		return true;
	case X86_INS_TEST:
		if (same_register(t->first, t->second))
			t->out->compared = t->first;
		return true;
	case X86_INS_BT:
	case X86_INS_PREFETCHNTA:
	case X86_INS_PREFETCHT0:
	case X86_INS_PREFETCHT1:
	case X86_INS_PREFETCHT2:
	case X86_INS_PREFETCHW:
		return true;
	default:
		return false;
	}
}

static enum condition condition_of(unsigned int id)
{
	switch (id) {
	case X86_INS_JE:
		return CONDITION_EQUAL;
	case X86_INS_JNE:
		return CONDITION_UNEQUAL;
	case X86_INS_JA:
		return CONDITION_ABOVE;
	case X86_INS_JBE:
		return CONDITION_NOT_ABOVE;
	case X86_INS_JB:
		return CONDITION_BELOW;
	case X86_INS_JAE:
		return CONDITION_NOT_BELOW;
	default:
		return CONDITION_OTHER;
	}
}

static bool in_group(const struct translation *t, uint8_t group)
{
	return memchr(t->in->detail->groups, group, t->in->detail->groups_count);
}

static bool translate_control(const struct translation *t)
{
	struct instruction *out = t->out;

	out->destination = t->first;
	switch (t->in->id) {
	case X86_INS_CALL:
		/* Calling the next instruction is how i386 code learns its own address. */
		if (t->first.kind == OPERAND_IMMEDIATE &&
		    (uint64_t)t->first.number == instruction_end(out))
			push(t, t->first);
		else
			out->control = CONTROL_CALL;
		return true;
	case X86_INS_RET:
		out->control = CONTROL_RETURN;
		out->popped = t->first.number;
		return true;
	case X86_INS_LJMP:
	case X86_INS_RETF:
	case X86_INS_RETFQ:
		out->destination.kind = OPERAND_NONE;
		/* fall through */
	case X86_INS_JMP:
		out->control = CONTROL_JUMP;
		return true;
	case X86_INS_HLT:
	case X86_INS_INT3:
	case X86_INS_UD2:
		out->control = CONTROL_TRAP;
		return true;
	default:
		if (!in_group(t, CS_GRP_JUMP) && !in_group(t, CS_GRP_BRANCH_RELATIVE))
			return false;
		out->control = CONTROL_BRANCH;
		out->condition = condition_of(t->in->id);
		return true;
	}
}

/* Capstone's record of what is written has gaps, so the first operand always counts as written. */
static void translate_other(const struct decoder *decoder, const struct translation *t)
{
	uint8_t read_count, written_count = 0;
	cs_regs read, written;
	unsigned int id = t->in->id;

	instruction_clobber(t->out, t->first);
	if (id == X86_INS_XADD || id == X86_INS_MULX)
		instruction_clobber(t->out, t->second);
	if (id == X86_INS_PUSH || id == X86_INS_POP || id == X86_INS_ENTER)
		instruction_clobber(t->out, whole_register(t, X86_REG_RSP));
	t->out->barrier = in_group(t, CS_GRP_INT) || id == X86_INS_ENTER;
	if (t->out->barrier || id == X86_INS_CMPXCHG)
		instruction_clobber(t->out, whole_register(t, X86_REG_RAX));
	if (cs_regs_access(decoder->handle, t->in, read, &read_count, written, &written_count))
		t->out->clobbered = UINT64_MAX;
	for (unsigned int i = 0; i < written_count; i++)
		instruction_clobber(t->out, whole_register(t, written[i]));
}

/*
 * What arch/x86/kernel/uprobes.c has emulated since Linux 4.16, for tasks of either width. Longer
 * nops are left out: some kernels step them and others rewrite them into calls. So is call, whose
 * emulation does not keep a shadow stack.
 */
static bool is_emulated(const struct translation *t)
{
	const uint8_t *bytes = t->in->bytes;

	if (bytes[0] == 0x41 && t->in->size == 2)
		return (bytes[1] & 0xf8) == 0x50; /* push %r8 to %r15 */
	if (bytes[0] == 0x0f)
		return (bytes[1] & 0xf0) == 0x80; /* near jcc */
	return (bytes[0] & 0xf8) == 0x50 /* push */ || (bytes[0] & 0xf0) == 0x70 /* short jcc */ ||
	       bytes[0] == 0x90 /* nop */ || bytes[0] == 0xe9 || bytes[0] == 0xeb /* jmp */;
}

static bool has_refused_prefix(const cs_x86 *x86)
{
	return x86->prefix[0] == X86_PREFIX_LOCK ||
	       (x86->prefix[1] && x86->prefix[1] != X86_PREFIX_FS &&
		x86->prefix[1] != X86_PREFIX_GS);
}

bool decode_x86(const struct decoder *decoder, struct cursor bytes, struct instruction *out)
{
	struct translation t = { decoder->arch, decoder->scratch, .out = out };
	uint64_t address = out->address;

	if (!cs_disasm_iter(decoder->handle, &bytes.at, &bytes.left, &address, decoder->scratch))
		return false;
	out->size = t.in->size;
	out->emulated = is_emulated(&t);
	out->refused = has_refused_prefix(&t.in->detail->x86);
	out->locked = t.in->bytes[0] == X86_PREFIX_LOCK;
	t.first = convert(&t, 0);
	t.second = convert(&t, 1);
	/* Zeroes fill gaps between functions; no compiler means `add %al,(%rax)`. */
	if (out->size == 2 && !t.in->bytes[0] && !t.in->bytes[1])
		out->control = CONTROL_TRAP;
	else if (translate_copy(&t))
		out->keeps_flags = true;
	else if (!translate_arithmetic(&t) && !translate_control(&t))
		translate_other(decoder, &t);
	return true;
}
