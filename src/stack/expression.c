// SPDX-License-Identifier: GPL-2.0-only
#include "stack/expression.h"

#include <dwarf.h>

enum {
	MAX_OPERANDS = 32,
	MAX_STEPS = 1024,
	BRANCH_SIZE = 3,
};

struct machine {
	const struct expression_inputs *inputs;
	uint64_t operands[MAX_OPERANDS];
	size_t depth;
	bool failed;
};

static void push(struct machine *machine, uint64_t value)
{
	if (machine->depth == MAX_OPERANDS)
		machine->failed = true;
	else
		machine->operands[machine->depth++] =
			machine->inputs->arch->word_size == 4 ? (uint32_t)value : value;
}

static uint64_t peek(struct machine *machine, uint64_t below_top)
{
	if (below_top < machine->depth)
		return machine->operands[machine->depth - 1 - below_top];
	machine->failed = true;
	return 0;
}

static uint64_t pop(struct machine *machine)
{
	uint64_t value = peek(machine, 0);

	machine->depth -= machine->depth > 0;
	return value;
}

static int64_t as_signed(const struct machine *machine, uint64_t value)
{
	return machine->inputs->arch->word_size == 4 ? (int32_t)value : (int64_t)value;
}

static uint64_t read_register(struct machine *machine, uint64_t column)
{
	const struct arch *arch = machine->inputs->arch;
	const struct registers *registers = machine->inputs->registers;
	int index = arch_register_index(arch, column);

	/* x86 numbers the program counter after its general registers; a PLT's rule reads it. */
	if ((arch->elf_machine == EM_X86_64 && column == 16) ||
	    (arch->elf_machine == EM_386 && column == 8))
		return registers->pc;
	if (index >= 0 && registers->known & REGISTER_BIT(index))
		return registers->values[index];
	machine->failed = true;
	return 0;
}

static uint64_t read_memory(struct machine *machine, uint64_t address)
{
	uint64_t value = 0;

	machine->failed |= !stack_copy_word(machine->inputs->stack, address, &value);
	return value;
}

static uint64_t combine(struct machine *machine, uint8_t atom, uint64_t a, uint64_t b)
{
	int64_t signed_a = as_signed(machine, a), signed_b = as_signed(machine, b);

	switch (atom) {
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_shra:
		return signed_a >> (b < 64 ? b : 63);
	case DW_OP_eq:
		return a == b;
	case DW_OP_ne:
		return a != b;
	case DW_OP_lt:
		return signed_a < signed_b;
	case DW_OP_le:
		return signed_a <= signed_b;
	case DW_OP_gt:
		return signed_a > signed_b;
	case DW_OP_ge:
		return signed_a >= signed_b;
	default:
		machine->failed = true;
		return 0;
	}
}

/* The value that an operation pushes, once it has taken its operands. */
static uint64_t compute(struct machine *machine, const Dwarf_Op *operation)
{
	uint8_t atom = operation->atom;

	switch (atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return atom - DW_OP_lit0;
	case DW_OP_const1u ... DW_OP_consts:
		return operation->number;
	case DW_OP_breg0 ... DW_OP_breg31:
		return read_register(machine, atom - DW_OP_breg0) + operation->number;
	case DW_OP_bregx:
		return read_register(machine, operation->number) + operation->number2;
	case DW_OP_call_frame_cfa:
		return machine->inputs->cfa;
	case DW_OP_dup:
		return peek(machine, 0);
	case DW_OP_over:
		return peek(machine, 1);
	case DW_OP_pick:
		return peek(machine, operation->number);
	case DW_OP_deref:
		return read_memory(machine, pop(machine));
	case DW_OP_plus_uconst:
		return pop(machine) + operation->number;
	case DW_OP_neg:
		return -pop(machine);
	case DW_OP_not:
		return ~pop(machine);
	default:
		break;
	}

	uint64_t second = pop(machine);

	return combine(machine, atom, pop(machine), second);
}

/* The index of the operation that a branch leads to: the count for the end. */
static size_t branch_target(const Dwarf_Op *operations, size_t count, const Dwarf_Op *branch)
{
	uint64_t offset = branch->offset + BRANCH_SIZE + (int16_t)branch->number;
	size_t index = 0;

	while (index < count && operations[index].offset != offset)
		index++;
	return index;
}

static void swap(struct machine *machine)
{
	uint64_t top = pop(machine), below = pop(machine);

	push(machine, top);
	push(machine, below);
}

bool expression_evaluate(const Dwarf_Op *operations, size_t count,
			 const struct expression_inputs *inputs, uint64_t *result)
{
	struct machine machine = { .inputs = inputs };
	size_t next = 0;

	for (int steps = 0; next < count && !machine.failed; steps++) {
		const Dwarf_Op *operation = &operations[next++];

		if (steps == MAX_STEPS)
			return false;
		switch (operation->atom) {
		case DW_OP_nop:
			break;
		case DW_OP_drop:
			pop(&machine);
			break;
		case DW_OP_swap:
			swap(&machine);
			break;
		case DW_OP_skip:
		case DW_OP_bra:
			if (operation->atom == DW_OP_skip || pop(&machine))
				next = branch_target(operations, count, operation);
			break;
		default:
			push(&machine, compute(&machine, operation));
		}
	}
	*result = pop(&machine);
	return !machine.failed;
}
