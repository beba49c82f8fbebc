// SPDX-License-Identifier: GPL-2.0-only
#include "arch/code.h"

#include <elf.h>
#include <endian.h>
#include <fnmatch.h>

#include "util/cleanup.h"
#include "util/macros.h"

enum {
	MAX_INSTRUCTIONS = 100000,
	MAX_STEPS = 2000000,
	MAX_STUB_INSTRUCTIONS = 6,
	/* A callee that shows no return within this many instructions is taken to have one. */
	MAX_CALLEE_INSTRUCTIONS = 2000,
	I386_EBX = 3,
};

struct cached_instruction {
	struct instruction instruction;
	bool boundary;
};

struct callee {
	bool returns;
	uint16_t popped;
};

static const char *const noreturn_names[] = {
	"_Exit",
	"_Unwind_Resume",
	"_ZSt*__throw_*",
	"_ZSt9terminatev",
	"__assert_fail",
	"__chk_fail",
	"__cxa_bad_cast",
	"__cxa_bad_typeid",
	"__cxa_call_unexpected",
	"__cxa_rethrow",
	"__cxa_throw",
	"__cxa_throw_bad_array_new_length",
	"__longjmp_chk",
	"__stack_chk_fail",
	"_exit",
	"_longjmp",
	"abort",
	"err",
	"errx",
	"exit",
	"longjmp",
	"pthread_exit",
	"quick_exit",
	"siglongjmp",
};

int code_init(struct code *code, const struct code_reader *reader)
{
	const struct arch *arch = reader->arch;
	csh *handle = &code->decoder.handle;
	cs_err status = CS_ERR_ARCH;

	*code = (struct code){
		.reader = reader,
		.decoder.arch = arch,
		.instructions = HASH_TABLE_OF(struct cached_instruction),
		.parts = HASH_TABLE_OF(struct code_part),
		.callees = HASH_TABLE_OF(struct callee),
		.links = HASH_TABLE_OF(struct code_link),
		.steps_left = MAX_STEPS,
	};
	if (arch == &arch_aarch64)
		status = cs_open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, handle);
	else if (arch == &arch_i386 || arch->elf_machine == EM_X86_64)
		status = cs_open(CS_ARCH_X86, arch == &arch_i386 ? CS_MODE_32 : CS_MODE_64, handle);
	if (status != CS_ERR_OK)
		return status == CS_ERR_MEM ? -ENOMEM : -ENOTSUP;
	cs_option(*handle, CS_OPT_DETAIL, CS_OPT_ON);
	code->decoder.scratch = cs_malloc(*handle);
	return code->decoder.scratch ? 0 : -ENOMEM;
}

void code_fini(struct code *code)
{
	if (code->decoder.scratch)
		cs_free(code->decoder.scratch, 1);
	if (code->decoder.handle)
		cs_close(&code->decoder.handle);
	hash_table_fini(&code->instructions);
	hash_table_fini(&code->parts);
	hash_table_fini(&code->callees);
	hash_table_fini(&code->links);
}

bool code_spend(struct code *code)
{
	if (!code->steps_left || code->instructions.count >= MAX_INSTRUCTIONS)
		code->exhausted = true;
	else
		code->steps_left--;
	return !code->exhausted && !code->out_of_memory;
}

static void *remember(struct code *code, struct hash_table *table, uint64_t key)
{
	void *value = hash_table_insert(table, key, NULL);

	code->out_of_memory |= !value;
	return value;
}

static struct cached_instruction *fetch(struct code *code, uint64_t address)
{
	struct cached_instruction *cached = hash_table_find(&code->instructions, address);
	bool is_aarch64 = code->reader->arch == &arch_aarch64;
	struct instruction instruction = { .address = address };
	struct cursor bytes;

	if (!code_spend(code))
		return NULL;
	if (cached)
		return cached;
	if (!code->reader->bytes(code->reader->context, address, &bytes) || !bytes.left ||
	    !(is_aarch64 ? decode_aarch64 : decode_x86)(&code->decoder, bytes, &instruction))
		return NULL;
	cached = remember(code, &code->instructions, address);
	if (cached)
		cached->instruction = instruction;
	return cached;
}

bool code_decode(struct code *code, uint64_t address, struct instruction *instruction)
{
	const struct cached_instruction *cached = fetch(code, address);

	if (cached)
		*instruction = cached->instruction;
	return cached;
}

const struct instruction *code_decoded(const struct code *code, uint64_t address)
{
	const struct cached_instruction *cached = hash_table_find(&code->instructions, address);

	return cached ? &cached->instruction : NULL;
}

bool code_is_boundary(const struct code *code, uint64_t address)
{
	const struct cached_instruction *cached = hash_table_find(&code->instructions, address);

	return cached && cached->boundary;
}

static struct code_part bounds_at(const struct code *code, uint64_t address)
{
	struct code_part part = { 0 };

	if (code->reader->bounds(code->reader->context, address, &part.start, &part.end) &&
	    code_part_holds(part, address))
		return part;
	return (struct code_part){ 0 };
}

static bool sweep(struct code *code, struct code_part part)
{
	struct cached_instruction *cached;
	uint64_t at = part.start;

	while (at < part.end && (cached = fetch(code, at)))
		at += cached->instruction.size;
	if (at != part.end)
		return false;
	for (at = part.start; at < part.end; at += cached->instruction.size) {
		cached = hash_table_find(&code->instructions, at);
		cached->boundary = true;
	}
	return true;
}

struct code_part code_part_at(struct code *code, uint64_t address)
{
	struct code_part part = bounds_at(code, address), *known;

	if (!part.end)
		return part;
	known = hash_table_find(&code->parts, part.start);
	if (known && known->end == part.end)
		return *known;
	part.swept = sweep(code, part);
	known = remember(code, &code->parts, part.start);
	if (known)
		*known = part;
	return part;
}

/* Each slot is asked about once: a reader may search all of a file's relocations for it. */
static struct code_link link_at(struct code *code, uint64_t slot)
{
	struct code_link link = { 0 }, *known = hash_table_find(&code->links, slot);

	if (known)
		return *known;
	if (!code->reader->link(code->reader->context, slot, &link))
		link = (struct code_link){ 0 };
	known = remember(code, &code->links, slot);
	if (known)
		*known = link;
	return link;
}

static bool read_link(struct code *code, struct value value, struct code_link *link)
{
	if (value.kind != VALUE_LOADED)
		return false;
	*link = link_at(code, value.number);
	return link->name || link->address;
}

/* Only aarch64 stubs compute anything, and in x16 and x17 alone. */
static bool fits_stub(const struct code *code, const struct instruction *instruction)
{
	struct operand target = instruction->effects[0].target;

	if (instruction->control != CONTROL_NEXT || instruction->barrier)
		return false;
	if (code->reader->arch != &arch_aarch64)
		return instruction->keeps_flags && !instruction->effect_count;
	return instruction->effect_count
		       ? target.kind == OPERAND_REGISTER && (target.base | 1) == 17
		       : instruction->keeps_flags;
}

static bool read_stub(struct code *code, uint64_t address, struct code_link *link)
{
	struct instruction instruction;
	struct state state;

	state_init(&state, code->reader->arch);
	if (state.arch == &arch_i386)
		state.registers[I386_EBX] =
			state_read(&state, operand_immediate(code->reader->got));
	for (int i = 0; i < MAX_STUB_INSTRUCTIONS && code_decode(code, address, &instruction);
	     i++) {
		if (!fits_stub(code, &instruction))
			return instruction.control == CONTROL_JUMP &&
			       read_link(code, state_read(&state, instruction.destination), link);
		state_step(&state, &instruction);
		address += instruction.size;
	}
	return false;
}

/*
 * glibc before 2.34 tail-calls through these variables when they are set. All but __free_hook start
 * out pointing at a function that clears them and then serves that first call.
 */
static bool read_hook(struct code *code, struct value value, struct code_link *link)
{
	const struct code_reader *reader = code->reader;
	struct cursor variable;
	uint64_t first = 0;

	if (value.kind != VALUE_LOADED_TWICE)
		return false;
	*link = link_at(code, value.number);
	if (!link->name)
		return false;
	if (!strcmp(link->name, "__free_hook")) {
		link->address = 0;
		return true;
	}
	if ((strcmp(link->name, "__malloc_hook") != 0 &&
	     strcmp(link->name, "__realloc_hook") != 0 &&
	     strcmp(link->name, "__memalign_hook") != 0) ||
	    !link->address || !reader->bytes(reader->context, link->address, &variable) ||
	    !cursor_copy(&variable, &first, reader->arch->word_size))
		return false;
	link->address = le64toh(first);
	return link->address && bounds_at(code, link->address).start == link->address;
}

struct destination code_destination(struct code *code, const struct instruction *instruction,
				    const struct state *state)
{
	struct value value = state_read(state, instruction->destination);
	bool direct = instruction->destination.kind == OPERAND_IMMEDIATE;
	struct code_link link = { 0 };

	if (direct ? read_stub(code, value.number, &link) : read_link(code, value, &link))
		return (struct destination){ link, .linked = true };
	if (read_hook(code, value, &link))
		return (struct destination){ link, .linked = true, .hook = true };
	return (struct destination){ .link.address = direct ? value.number : 0 };
}

bool code_name_is_noreturn(const char *name)
{
	for (size_t i = 0; name && i < ARRAY_SIZE(noreturn_names); i++)
		if (!fnmatch(noreturn_names[i], name, 0))
			return true;
	return false;
}

/* A call that ends a function would return into the next one, so it does not return. */
static bool may_resume(const struct code *code, const struct instruction *call,
		       struct destination destination)
{
	return !code_name_is_noreturn(destination.link.name) &&
	       bounds_at(code, call->address).start == bounds_at(code, instruction_end(call)).start;
}

/* Looks for a way out. Stripped files have no names for their own fatal functions. */
static struct callee examine_callee(struct code *code, uint64_t function)
{
	CLEANUP(hash_table_fini) struct hash_table seen = HASH_TABLE_OF(bool);
	CLEANUP(vector_fini) VECTOR(uint64_t) pending = { 0 };
	const struct callee assumed = { .returns = true };
	struct instruction at;
	struct state blank;

	state_init(&blank, code->reader->arch);
	code->out_of_memory |= vector_push(&pending, function) < 0;
	while (pending.count) {
		uint64_t address = pending.items[--pending.count];
		bool jumps, goes_on;

		if (hash_table_find(&seen, address))
			continue;
		if (seen.count >= MAX_CALLEE_INSTRUCTIONS || !remember(code, &seen, address) ||
		    !code_decode(code, address, &at))
			return assumed;
		if (at.control == CONTROL_RETURN)
			return (struct callee){ true, at.popped };
		jumps = at.control == CONTROL_JUMP || at.control == CONTROL_BRANCH;
		goes_on = at.control == CONTROL_NEXT || at.control == CONTROL_BRANCH ||
			  (at.control == CONTROL_CALL &&
			   may_resume(code, &at, code_destination(code, &at, &blank)));
		if (jumps && at.destination.kind != OPERAND_IMMEDIATE)
			return assumed;
		if ((jumps && vector_push(&pending, at.destination.number)) ||
		    (goes_on && vector_push(&pending, instruction_end(&at))))
			code->out_of_memory = true;
	}
	return (struct callee){ .returns = false };
}

static struct callee callee_at(struct code *code, uint64_t function)
{
	struct callee callee, *known = hash_table_find(&code->callees, function);

	if (known)
		return *known;
	callee = examine_callee(code, function);
	known = remember(code, &code->callees, function);
	if (known)
		*known = callee;
	return callee;
}

/* i386 code learns its own address from `mov (%esp),%reg; ret`. */
static bool apply_pc_thunk(struct code *code, const struct instruction *call, uint64_t function,
			   struct state *state)
{
	struct instruction load, leave;
	struct operand *source = &load.effects[0].source;

	if (state->arch != &arch_i386 || !code_decode(code, function, &load) ||
	    load.effect_count != 1 || source->kind != OPERAND_MEMORY ||
	    source->base != state->arch->dwarf_sp || source->index != NO_REGISTER ||
	    source->number || !code_decode(code, instruction_end(&load), &leave) ||
	    leave.control != CONTROL_RETURN)
		return false;
	*source = operand_immediate(instruction_end(call));
	state_step(state, &load);
	return true;
}

bool code_call_returns(struct code *code, const struct instruction *call,
		       struct destination destination, struct state *state)
{
	struct callee callee = { .returns = may_resume(code, call, destination) };

	if (callee.returns && destination.link.address && !destination.linked) {
		if (apply_pc_thunk(code, call, destination.link.address, state))
			return true;
		callee = callee_at(code, destination.link.address);
	}
	state_return_from_call(state, callee.popped);
	return callee.returns;
}
