// SPDX-License-Identifier: GPL-2.0-only
#include "elf/parameters.h"

#include <dwarf.h>

enum {
	MAX_NESTING = 128,
	MAX_ORIGIN_HOPS = 8,
};

struct function_search {
	uint64_t address;
	Dwarf_Die found;
};

static int check_function(Dwarf_Die *die, void *context)
{
	struct function_search *search = context;

	if (dwarf_haspc(die, search->address) <= 0)
		return DWARF_CB_OK;
	search->found = *die;
	return DWARF_CB_ABORT;
}

/* Goes through the units, since clang leaves out the address index that libdw would use. */
static bool find_function(struct binary *binary, uint64_t address, Dwarf_Die *function)
{
	struct function_search search = { .address = address };
	Dwarf *dwarf = binary_dwarf(binary);
	Dwarf_Die unit, split;
	uint8_t type;

	for (Dwarf_CU *at = NULL;
	     dwarf && dwarf_get_units(dwarf, at, &at, NULL, &type, &unit, NULL) == 0;) {
		if (dwarf_haspc(&unit, address) <= 0)
			continue;
		if (type == DW_UT_skeleton &&
		    dwarf_cu_info(at, NULL, NULL, NULL, &split, NULL, NULL, NULL) == 0 &&
		    split.addr)
			unit = split;
		if (dwarf_getfuncs(&unit, check_function, &search, 0) > 0) {
			*function = search.found;
			return true;
		}
	}
	return false;
}

/* The entry that describes the source, where `die` describes one compiled instance of it. */
static Dwarf_Die origin_of(Dwarf_Die die)
{
	Dwarf_Attribute attribute;
	Dwarf_Die next;

	for (int hop = 0;
	     hop < MAX_ORIGIN_HOPS &&
	     dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &attribute), &next);
	     hop++)
		die = next;
	return die;
}

static bool find_instance(Dwarf_Die *function, const Dwarf_Die *declared, Dwarf_Die *instance)
{
	for (int end = dwarf_child(function, instance); !end;
	     end = dwarf_siblingof(instance, instance)) {
		if (origin_of(*instance).addr == declared->addr)
			return true;
	}
	return false;
}

enum type_class {
	TYPE_WORD,
	TYPE_FLOATING,
	TYPE_OTHER,
};

static enum type_class classify(Dwarf_Die *parameter, const struct arch *arch, unsigned int *size)
{
	Dwarf_Attribute attribute;
	Dwarf_Word encoding = 0;
	Dwarf_Die type;

	if (!dwarf_formref_die(dwarf_attr_integrate(parameter, DW_AT_type, &attribute), &type) ||
	    dwarf_peel_type(&type, &type))
		return TYPE_OTHER;

	int tag = dwarf_tag(&type);
	int bytes = dwarf_bytesize(&type);

	*size = bytes > 0 ? bytes : arch->word_size;
	dwarf_formudata(dwarf_attr(&type, DW_AT_encoding, &attribute), &encoding);
	if (encoding == DW_ATE_float || encoding == DW_ATE_complex_float)
		return TYPE_FLOATING;
	if (*size > arch->stack_slot_size)
		return TYPE_OTHER;
	return tag == DW_TAG_base_type || tag == DW_TAG_enumeration_type ||
			       tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
			       tag == DW_TAG_rvalue_reference_type
		       ? TYPE_WORD
		       : TYPE_OTHER;
}

static bool single_operation(Dwarf_Die *die, int name, uint64_t address, Dwarf_Op *operation,
			     bool *from_list)
{
	Dwarf_Attribute attribute;
	Dwarf_Block block;
	Dwarf_Op *operations;
	size_t count;

	if (!dwarf_attr(die, name, &attribute) ||
	    dwarf_getlocation_addr(&attribute, address, &operations, &count, 1) != 1 || count != 1)
		return false;
	*operation = operations[0];
	*from_list = dwarf_formblock(&attribute, &block) != 0;
	return true;
}

/*
 * A lone location holds only once the prologue has run: unoptimised code names a stack slot or a
 * saved register that is still unfilled at entry. There the ABI's place is the answer.
 */
static struct place locate(Dwarf_Die *function, Dwarf_Die *parameter, uint64_t address,
			   const struct arch *arch, struct place by_abi)
{
	Dwarf_Op where, base;
	bool from_list;

	if (!single_operation(parameter, DW_AT_location, address, &where, &from_list))
		return by_abi;
	if (where.atom >= DW_OP_reg0 && where.atom <= DW_OP_reg31) {
		unsigned int number = where.atom - DW_OP_reg0;

		if (from_list || !(arch->callee_saved & REGISTER_BIT(number)))
			return (struct place){ PLACE_REGISTER, number, 0 };
	}

	int64_t offset = where.number + arch->return_address_size + arch->cfa_bias;

	if (where.atom == DW_OP_fbreg && by_abi.kind == PLACE_MEMORY &&
	    offset >= arch->stack_argument_offset &&
	    single_operation(function, DW_AT_frame_base, address, &base, &from_list) &&
	    base.atom == DW_OP_call_frame_cfa)
		return (struct place){ PLACE_MEMORY, arch->dwarf_sp, offset };
	return by_abi;
}

bool parameters_read(struct binary *binary, uint64_t address, struct parameters *parameters)
{
	const struct arch *arch = binary->arch;
	Dwarf_Die function, declared, instance;
	bool position_known = true;
	unsigned int position = 0;

	*parameters = (struct parameters){ 0 };
	if (!find_function(binary, address, &function))
		return false;

	Dwarf_Die source = origin_of(function);

	for (int end = dwarf_child(&source, &declared); !end && parameters->count < MAX_PARAMETERS;
	     end = dwarf_siblingof(&declared, &declared)) {
		if (dwarf_tag(&declared) != DW_TAG_formal_parameter)
			continue;

		struct parameter *parameter = &parameters->list[parameters->count++];
		enum type_class class = classify(&declared, arch, &parameter->size);

		parameter->name = dwarf_diename(&declared) ?: "";
		if (class == TYPE_FLOATING && !arch->argument_register_count)
			position += parameter->size / arch->stack_slot_size;
		position_known &= class != TYPE_OTHER;
		if (class != TYPE_WORD)
			continue;
		if (position_known)
			parameter->place = place_of_argument(arch, position++);
		if (find_instance(&function, &declared, &instance))
			parameter->place =
				locate(&function, &instance, address, arch, parameter->place);
	}
	return true;
}

static void count_copies(Dwarf_Die *parent, const Dwarf_Die *source, const char *caller, int depth,
			 struct inlined_copies *copies)
{
	Dwarf_Die child;

	if (depth > MAX_NESTING)
		return;
	for (int end = dwarf_child(parent, &child); !end; end = dwarf_siblingof(&child, &child)) {
		int tag = dwarf_tag(&child);

		if (tag == DW_TAG_inlined_subroutine && origin_of(child).addr == source->addr) {
			if (!copies->count++)
				copies->first_caller = caller;
		} else if (tag == DW_TAG_subprogram) {
			/* A function that the compiler split holds an inlined part of itself. */
			if (origin_of(child).addr != source->addr)
				count_copies(&child, source, dwarf_diename(&child) ?: "?",
					     depth + 1, copies);
		} else if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block ||
			   tag == DW_TAG_namespace) {
			count_copies(&child, source, caller, depth + 1, copies);
		}
	}
}

struct inlined_copies inlined_copies_of(struct binary *binary, uint64_t address)
{
	struct inlined_copies copies = { 0 };
	Dwarf_Die function, unit;

	if (!find_function(binary, address, &function) ||
	    !dwarf_diecu(&function, &unit, NULL, NULL))
		return copies;

	Dwarf_Die source = origin_of(function);

	if (source.addr != function.addr)
		count_copies(&unit, &source, "?", 0, &copies);
	return copies;
}
