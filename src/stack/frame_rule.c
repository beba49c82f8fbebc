// SPDX-License-Identifier: GPL-2.0-only
#include "stack/frame_rule.h"

#include <dwarf.h>
#include <string.h>

#include "util/macros.h"

const struct frame_rule frame_rule_opaque = { .kind = FRAME_OPAQUE };
const struct frame_rule frame_rule_outermost = { .kind = FRAME_OUTERMOST };

static enum frame_kind kind_of(const struct frame_draft *draft)
{
	if (draft->signal)
		return FRAME_SIGNAL;
	if (draft->cfa.source != FROM_REGISTER || draft->return_address.source != FROM_SLOT)
		return FRAME_GENERAL;
	for (size_t i = 0; i < draft->register_count; i++)
		if (draft->registers[i].source != FROM_SLOT ||
		    draft->registers[i].target == draft->arch->dwarf_sp)
			return FRAME_GENERAL;
	return FRAME_PLAIN;
}

void frame_draft_restore(struct frame_draft *draft, unsigned int target, struct value_rule how)
{
	how.target = target;
	draft->registers[draft->register_count++] = how;
}

const struct frame_rule *frame_draft_finish(const struct frame_draft *draft, struct interner *rules)
{
	const struct arch *arch = draft->arch;
	uint64_t link_bit = arch->return_address_size ? 0 : REGISTER_BIT(arch->dwarf_link);
	struct frame_rule rule = { draft->cfa, draft->return_address, kind_of(draft),
				   draft->register_count, link_bit };
	char bytes[sizeof(rule) + sizeof(draft->registers) + sizeof(draft->operations)];
	char *end = mempcpy(bytes, &rule, sizeof(rule));
	uint32_t index;

	end = mempcpy(end, draft->registers, draft->register_count * sizeof(struct value_rule));
	end = mempcpy(end, draft->operations, draft->operation_count * sizeof(Dwarf_Op));
	if (interner_add(rules, bytes, end - bytes, &index))
		return NULL;
	return interner_get(rules, index)->bytes;
}

static bool fits_offset(uint64_t number)
{
	return (int64_t)number >= INT32_MIN && (int64_t)number <= INT32_MAX;
}

static struct value_rule in_register(const struct arch *arch, uint64_t column, uint64_t offset)
{
	int index = arch_register_index(arch, column);

	if (index < 0 || !fits_offset(offset))
		return (struct value_rule){ .source = FROM_NOWHERE };
	return (struct value_rule){ .source = FROM_REGISTER, .operand = index, .offset = offset };
}

static struct value_rule expressed(struct frame_draft *draft, enum value_source source,
				   const Dwarf_Op *operations, size_t count)
{
	struct value_rule rule = { draft->operation_count, count, source, 0 };

	if (count > ARRAY_SIZE(draft->operations) - draft->operation_count)
		return (struct value_rule){ .source = FROM_NOWHERE };
	for (size_t i = 0; i < count; i++) {
		/* Field by field, so that the padding stays zero for the interner. */
		Dwarf_Op *copy = &draft->operations[draft->operation_count++];

		copy->atom = operations[i].atom;
		copy->number = operations[i].number;
		copy->number2 = operations[i].number2;
		copy->offset = operations[i].offset;
	}
	return rule;
}

/* libdw gives every rule as a location expression: this recognises the common ones again. */
static struct value_rule translate(struct frame_draft *draft, const Dwarf_Op *operations,
				   size_t count)
{
	const Dwarf_Op *last = &operations[count - 1];

	if (count == 1 && last->atom == DW_OP_regx)
		return in_register(draft->arch, last->number, 0);
	if (last->atom == DW_OP_stack_value)
		return expressed(draft, FROM_EXPRESSION, operations, count - 1);
	if (count == 1 && last->atom == DW_OP_call_frame_cfa)
		return (struct value_rule){ .source = FROM_SLOT };
	if (count == 2 && operations[0].atom == DW_OP_call_frame_cfa &&
	    last->atom == DW_OP_plus_uconst && fits_offset(last->number))
		return (struct value_rule){ .source = FROM_SLOT, .offset = last->number };
	return expressed(draft, FROM_EXPRESSED_SLOT, operations, count);
}

static bool is_the_cfa(const Dwarf_Op *operations, size_t count)
{
	return count == 2 && operations[0].atom == DW_OP_call_frame_cfa &&
	       operations[1].atom == DW_OP_stack_value;
}

static void add_register(struct frame_draft *draft, Dwarf_Frame *row, int column)
{
	int index = arch_register_index(draft->arch, column);
	Dwarf_Op memory[3], *operations;
	struct value_rule rule = { .source = FROM_NOWHERE };
	size_t count;

	if (index < 0)
		return;
	if (dwarf_frame_register(row, column, memory, &operations, &count) == 0) {
		/* libdw calls some untouched registers undefined, so that too means unchanged. */
		if (!count || (index == draft->arch->dwarf_sp && is_the_cfa(operations, count)))
			return;
		rule = translate(draft, operations, count);
	}
	frame_draft_restore(draft, index, rule);
}

const struct frame_rule *frame_rule_from_cfi(struct interner *rules, const struct arch *arch,
					     Dwarf_Frame *row)
{
	struct frame_draft draft = { .arch = arch };
	int return_column = dwarf_frame_info(row, NULL, NULL, &draft.signal);
	Dwarf_Op memory[3], *operations;
	size_t count;

	if (return_column < 0 ||
	    dwarf_frame_register(row, return_column, memory, &operations, &count))
		return &frame_rule_opaque;
	if (!count && operations)
		return &frame_rule_outermost;
	draft.return_address =
		count ? translate(&draft, operations, count) : in_register(arch, return_column, 0);

	if (dwarf_frame_cfa(row, &operations, &count) || !count)
		return &frame_rule_opaque;
	if (count == 1 && operations->atom == DW_OP_bregx)
		draft.cfa = in_register(arch, operations->number, operations->number2);
	else
		draft.cfa = expressed(&draft, FROM_EXPRESSION, operations, count);

	for (int column = 0; column < ARCH_MAX_DWARF_REGISTERS; column++)
		if (column != return_column)
			add_register(&draft, row, column);
	if (arch->distant_link_column && arch->distant_link_column != return_column)
		add_register(&draft, row, arch->distant_link_column);
	return frame_draft_finish(&draft, rules);
}

const struct frame_rule *frame_rule_for_context(struct interner *rules, const struct arch *arch,
						int32_t offset_from_sp)
{
	struct frame_draft draft = { .arch = arch,
				     .cfa = in_register(arch, arch->dwarf_sp, offset_from_sp),
				     .signal = true };
	struct value_rule slot = { .source = FROM_SLOT };

	for (unsigned int i = 0; i <= arch->dwarf_sp; i++, slot.offset += arch->word_size)
		frame_draft_restore(&draft, i, slot);
	draft.return_address = slot;
	return frame_draft_finish(&draft, rules);
}
