#include "unwind/trace.h"

enum {
    INSTRUCTION_LIMIT = 2048,
    BRANCH_LIMIT = 128,
    PENDING_LIMIT = 32,
    /* Compilers may open a frame of four pages or more in a loop, which we would follow only once.
     */
    HEIGHT_LIMIT = 4096,
};

static struct recipe unknown(void)
{
    return recipe_of(RECIPE_UNKNOWN, 0, 0);
}

static bool is_at_or_below(struct recipe a, struct recipe b)
{
    return a.kind == RECIPE_SUM && b.kind == RECIPE_SUM && a.base == b.base && a.offset <= b.offset;
}

static bool same_address(struct recipe a, struct recipe b)
{
    return is_at_or_below(a, b) && a.offset == b.offset;
}

static struct recipe plus(struct recipe value, int32_t offset)
{
    if (offset &&
        (value.kind != RECIPE_SUM || __builtin_add_overflow(value.offset, offset, &value.offset)))
        return unknown();
    return value;
}

static size_t find_slot(const struct trace *trace, struct recipe address)
{
    size_t index = 0;
    while (index < trace->slot_count && !same_address(trace->slots[index].address, address))
        index++;
    return index;
}

void trace_set(struct trace *trace, enum traced_register target, enum traced_register base,
               int32_t offset)
{
    if (target != TRACED_OTHER)
        trace->registers[target] = plus(trace->registers[base], offset);
}

void trace_load(struct trace *trace, enum traced_register target, enum traced_register base,
                int32_t offset)
{
    if (target == TRACED_OTHER)
        return;
    struct recipe address = plus(trace->registers[base], offset);
    size_t slot = find_slot(trace, address);
    if (slot < trace->slot_count)
        trace->registers[target] = trace->slots[slot].value;
    else if (address.kind == RECIPE_SUM)
        trace->registers[target] = recipe_of(RECIPE_LOAD, address.base, address.offset);
    else
        trace->registers[target] = unknown();
}

void trace_store(struct trace *trace, enum traced_register source, enum traced_register base,
                 int32_t offset)
{
    struct recipe address = plus(trace->registers[base], offset);
    size_t slot = find_slot(trace, address);
    trace->is_lost |= slot == TRACE_SLOT_LIMIT;
    if (address.kind != RECIPE_SUM || trace->is_lost)
        return;
    trace->slots[slot].address = address;
    trace->slots[slot].value = trace->registers[source];
    trace->slot_count = MAXIMUM(trace->slot_count, slot + 1);
}

static struct recipe from_cfa(struct recipe value, struct recipe cfa)
{
    int32_t offset;
    if (value.kind != RECIPE_LOAD || value.base != cfa.base ||
        __builtin_sub_overflow(value.offset, cfa.offset, &offset))
        return value;
    return recipe_of(RECIPE_LOAD, BASE_CFA, offset);
}

static bool conclude(const struct machine *machine, const struct trace *trace,
                     struct frame_rule *rule)
{
    struct recipe cfa = trace->registers[TRACED_STACK];
    struct recipe frame = trace->registers[TRACED_FRAME];
    struct recipe link = trace->registers[TRACED_LINK];
    if (cfa.kind != RECIPE_SUM || link.kind == RECIPE_UNKNOWN)
        return false;
    /* A path that runs past a call that never returns, into the next function, ends like this. */
    if (link.kind == RECIPE_LOAD &&
        is_at_or_below(recipe_of(RECIPE_SUM, link.base, link.offset), trace->stack_at_call))
        return false;
    bool may_save_registers = cfa.base != machine->stack_pointer || cfa.offset > WORD_SIZE;
    for (size_t number = 0; may_save_registers && number < machine->register_count; number++)
        if (number != machine->stack_pointer)
            rule->registers[number] = unknown();
    rule->registers[machine->frame_pointer] =
        same_address(frame, recipe_of(RECIPE_SUM, machine->frame_pointer, 0))
            ? recipe_of(RECIPE_UNCHANGED, 0, 0)
            : from_cfa(frame, cfa);
    rule->return_address = from_cfa(link, cfa);
    rule->cfa = cfa;
    rule->kind = RULE_RECIPES;
    return true;
}

static void note_call(struct trace *trace)
{
    if (!is_at_or_below(trace->registers[TRACED_STACK], trace->stack_at_call))
        trace->stack_at_call = trace->registers[TRACED_STACK];
    trace->registers[TRACED_LINK] = unknown();
}

/* A depth-first search, which passes each branch once. */
struct search {
    struct trace pending[PENDING_LIMIT];
    size_t pending_count;
    uint64_t branches[BRANCH_LIMIT];
    size_t branch_count;
    size_t instruction_count;
    uint64_t goal; /* an offset, or ANY_RETURN */
};

#define ANY_RETURN UINT64_MAX

static bool visit_branch(struct search *search, uint64_t offset)
{
    for (size_t i = 0; i < search->branch_count; i++)
        if (search->branches[i] == offset)
            return false;
    if (search->branch_count == BRANCH_LIMIT)
        return false;
    search->branches[search->branch_count++] = offset;
    return true;
}

static bool runs_to_goal(const struct machine *machine, struct search *search, struct trace *trace)
{
    while (search->instruction_count++ < INSTRUCTION_LIMIT) {
        if (trace->code.offset == search->goal)
            return true;
        struct instruction instruction = machine->simulate(trace);
        bool jumps = instruction.flow == FLOW_JUMP || instruction.flow == FLOW_BRANCH;
        if (trace->is_lost || instruction.flow == FLOW_UNKNOWN ||
            (jumps && !visit_branch(search, trace->code.offset)))
            return false;
        if (instruction.flow == FLOW_RETURN)
            return search->goal == ANY_RETURN;
        if (instruction.flow == FLOW_CALL)
            note_call(trace);
        if (instruction.flow == FLOW_BRANCH && search->pending_count < PENDING_LIMIT) {
            search->pending[search->pending_count] = *trace;
            search->pending[search->pending_count++].code.offset += (uint64_t)instruction.target;
        }
        trace->code.offset +=
            instruction.flow == FLOW_JUMP ? (uint64_t)instruction.target : instruction.length;
    }
    return false;
}

static void begin_search(struct search *search, const struct machine *machine, struct code code,
                         uint64_t goal)
{
    search->goal = goal;
    search->pending_count = 1;
    search->branch_count = search->instruction_count = 0;
    search->pending[0] =
        (struct trace){.code = code,
                       .registers = {recipe_of(RECIPE_SUM, machine->stack_pointer, 0),
                                     recipe_of(RECIPE_SUM, machine->frame_pointer, 0),
                                     recipe_of(RECIPE_SUM, machine->link_register, 0), unknown()}};
}

bool trace_describe(const struct machine *machine, struct code code, bool is_return_address,
                    struct frame_rule *rule)
{
    struct search search;
    begin_search(&search, machine, code, ANY_RETURN);
    if (is_return_address)
        note_call(&search.pending[0]);
    while (search.pending_count) {
        struct trace trace = search.pending[--search.pending_count];
        if (runs_to_goal(machine, &search, &trace) && conclude(machine, &trace, rule))
            return true;
    }
    return false;
}

bool trace_frame_height(const struct machine *machine, struct code start, uint64_t offset,
                        uint32_t *height)
{
    struct search search;
    begin_search(&search, machine, start, offset);
    while (search.pending_count) {
        struct trace trace = search.pending[--search.pending_count];
        if (!runs_to_goal(machine, &search, &trace))
            continue;
        struct recipe stack = trace.registers[TRACED_STACK];
        struct recipe frame = trace.registers[TRACED_FRAME];
        *height = (uint32_t)frame.offset - (uint32_t)stack.offset;
        return is_at_or_below(stack, frame) && stack.base == machine->stack_pointer &&
               *height < HEIGHT_LIMIT;
    }
    return false;
}
