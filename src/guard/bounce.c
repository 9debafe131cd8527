#include "guard/bounce.h"

#include "guard/space.h"
#include <limits.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/syscall.h>

enum {
    LONGEST_TRANSFER = 0x7ffff000, /* the kernel's own limit */
    DIRECT_ALIGNMENT = 4096,       /* O_DIRECT wants a buffer aligned as the program had it */
    LEAST_DIRECT_SIZE = 512,
    COPY_BLOCK = 64 * 1024
};

#define IN_ARGUMENT SIZE_MAX

static struct pevkit_error *add_piece(struct guarded_thread *thread, struct piece piece)
{
    piece.size = piece.address ? MINIMUM(piece.size, LONGEST_TRANSFER) : 0;
    return vector_push(&thread->bounce.pieces, piece);
}

static struct pevkit_error *add_vectors(struct guarded_thread *thread, struct piece array,
                                        uint64_t count, int direction)
{
    struct iovec vectors[IOV_MAX];
    array.size = count * sizeof *vectors;
    array.direction = KERNEL_READS;
    if (count > IOV_MAX || !space_read(thread->space, array.address, vectors, array.size))
        return NULL;
    size_t parent = thread->bounce.pieces.count;
    TRY(add_piece(thread, array));
    for (size_t i = 0; i < count; i++)
        TRY(add_piece(thread, (struct piece){(uintptr_t)vectors[i].iov_base, vectors[i].iov_len,
                                             direction, parent, i * sizeof *vectors, 0, 0}));
    return NULL;
}

static struct pevkit_error *add_messages(struct guarded_thread *thread, struct piece array,
                                         uint64_t count, uint64_t stride)
{
    int direction = array.direction;
    int beside = direction >= KERNEL_FILLS ? KERNEL_UPDATES : KERNEL_READS;
    array.size = MINIMUM(count, IOV_MAX) * stride;
    array.direction = stride == sizeof(struct mmsghdr) ? KERNEL_UPDATES : beside;
    size_t parent = thread->bounce.pieces.count;
    TRY(add_piece(thread, array));
    struct msghdr message;
    for (uint64_t at = 0;
         at < array.size && space_read(thread->space, array.address + at, &message, sizeof message);
         at += stride) {
#define PART(member, size)                                                                         \
    ((struct piece){(uintptr_t)message.member, size, beside, parent,                               \
                    at + offsetof(struct msghdr, member), 0, 0})
        TRY(add_piece(thread, PART(msg_name, message.msg_namelen)));
        TRY(add_piece(thread, PART(msg_control, message.msg_controllen)));
        TRY(add_vectors(thread, PART(msg_iov, 0), message.msg_iovlen, direction));
    }
    return NULL;
}

/* With MSG_TRUNC, the result is not how much was written. */
static bool may_discard(const struct system_call *call)
{
    return (call->number == SYS_recvfrom && (call->arguments[3] & MSG_TRUNC)) ||
           (call->number == SYS_recvmsg && (call->arguments[2] & MSG_TRUNC));
}

static bool shares_space(const struct guarded_thread *thread, pid_t tid)
{
    hash_map_for_each(entry, &thread->guard->threads) {
        const struct guarded_thread *other = entry->pointer;
        if (other->space == thread->space && other->traced->tid == tid)
            return true;
    }
    return false;
}

static struct pevkit_error *add_buffer(struct guarded_thread *thread,
                                       const struct buffer_rule *rule)
{
    const uint64_t *arguments = thread->call.arguments;
    uint64_t count = arguments[rule->count_argument];
    count = rule->size == 1 ? count : (uint32_t)count;
    struct piece piece = {.address = arguments[rule->argument],
                          .size = rule->size,
                          .direction =
                              may_discard(&thread->call) ? KERNEL_UPDATES : rule->direction,
                          .parent = IN_ARGUMENT,
                          .slot = rule->argument};
    switch (rule->shape) {
    case SHAPE_VECTORS:
        return add_vectors(thread, piece, count, piece.direction);
    case SHAPE_REMOTE:
        return shares_space(thread, (pid_t)arguments[0])
                   ? add_vectors(thread, piece, count, piece.direction)
                   : NULL;
    case SHAPE_MESSAGE:
        return add_messages(thread, piece, 1, sizeof(struct msghdr));
    case SHAPE_MESSAGES:
        return add_messages(thread, piece, count, sizeof(struct mmsghdr));
    case SHAPE_BITS:
        piece.size = ALIGN_UP(count, 64) / 8;
        break;
    case SHAPE_COUNTED:
        piece.size *= count;
        break;
    default:
        break;
    }
    return add_piece(thread, piece);
}

/* Gives each piece that must move its offset in scratch memory, and returns the size of that. */
static uint64_t lay_out(struct guarded_thread *thread)
{
    struct piece *pieces = thread->bounce.pieces.items;
    uint64_t end = 0;
    for (size_t i = thread->bounce.pieces.count; i-- > 0;) {
        struct piece *piece = &pieces[i];
        int wanted = piece->direction >= KERNEL_FILLS ? PROT_WRITE : PROT_READ;
        if (!piece->stand_in &&
            (!space_denies(thread->space, piece->address, piece->size, wanted) ||
             !space_allows(thread->space, piece->address, piece->size, wanted)))
            continue;
        uint64_t alignment = piece->size >= LEAST_DIRECT_SIZE ? DIRECT_ALIGNMENT : sizeof(long);
        piece->stand_in = ALIGN_UP(end + 1, alignment) + piece->address % alignment;
        end = piece->stand_in + piece->size;
        if (piece->parent != IN_ARGUMENT)
            pieces[piece->parent].stand_in = 1;
    }
    return end;
}

static bool copy_in(struct guarded_thread *thread, uint64_t scratch, uint64_t *arguments)
{
    struct bounce *bounce = &thread->bounce;
    vector_for_each(piece, &bounce->pieces) {
        if (!piece->stand_in)
            continue;
        piece->stand_in += scratch;
        if (piece->parent == IN_ARGUMENT) {
            arguments[piece->slot] = piece->stand_in;
        } else {
            const struct piece *parent = &bounce->pieces.items[piece->parent];
            if (piece->slot + sizeof piece->stand_in > parent->size)
                return false;
            memcpy(bounce->copies.bytes + parent->copy + piece->slot, &piece->stand_in,
                   sizeof piece->stand_in);
        }
        if (piece->direction == KERNEL_FILLS)
            continue;
        if (!buffer_reserve(&bounce->copies, piece->size))
            return false;
        piece->copy = bounce->copies.size;
        piece->size = space_read_some(thread->space, piece->address,
                                      bounce->copies.bytes + piece->copy, piece->size);
        bounce->copies.size += piece->size;
    }
    vector_for_each(piece, &bounce->pieces)
        if (piece->stand_in && piece->direction != KERNEL_FILLS &&
            !space_write(thread->space, piece->stand_in, bounce->copies.bytes + piece->copy,
                         piece->size))
            return false;
    return true;
}

static bool set_arguments(const struct guarded_thread *thread, const uint64_t *arguments,
                          const int64_t *result, machine_registers *registers)
{
    if (!tracee_get_registers(thread->traced->tid, registers))
        return false;
    machine_set_arguments(registers, arguments);
    if (result)
        machine_set_call_result(registers, *result);
    return tracee_set_registers(thread->traced->tid, registers);
}

bool bounce_begin(struct guarded_thread *thread, const struct call_rule *rule)
{
    for (size_t i = 0; i < MOST_BUFFER_RULES && rule->buffers[i].shape != SHAPE_NONE; i++)
        guard_check(thread->guard, add_buffer(thread, &rule->buffers[i]));
    thread->bounce.result_unit = MAXIMUM(rule->buffers[0].size, 1);
    uint64_t size = lay_out(thread);
    uint64_t scratch = 0;
    struct system_call changed = thread->call;
    if (size > 0 && scratch_take(thread, NULL, size, &scratch) && scratch &&
        copy_in(thread, scratch, changed.arguments) &&
        set_arguments(thread, changed.arguments, NULL, &(machine_registers){0}))
        return true;
    bounce_forget(thread);
    return size == 0;
}

static void copy_filled(struct guarded_thread *thread, const struct piece *piece, uint64_t size)
{
    char block[COPY_BLOCK];
    for (uint64_t at = 0, part; at < size; at += part) {
        part = MINIMUM(size - at, sizeof block);
        if (space_read(thread->space, piece->stand_in + at, block, part))
            space_write(thread->space, piece->address + at, block, part);
    }
}

/* Only the bytes that the kernel changed, since another thread may own those beside them. */
static struct access copy_changed(struct guarded_thread *thread, const struct piece *piece,
                                  uint64_t *old_start)
{
    uint8_t *before = thread->bounce.copies.bytes + piece->copy;
    struct access access = {piece->address, piece->size, .writes = true};
    AUTO_FREE uint8_t *after = malloc(piece->size + 1);
    if (!guard_check(thread->guard, after ? NULL : error_no_memory()) ||
        !space_read(thread->space, piece->stand_in, after, piece->size))
        return (struct access){0};
    *old_start = space_keep_old_bytes(thread, &access);
    access.size = 0;
    for (uint64_t at = 0; at < piece->size; at++) {
        uint64_t start = at;
        while (at < piece->size && before[at] != after[at])
            at++;
        if (at == start)
            continue;
        space_write(thread->space, piece->address + start, after + start, at - start);
        access.address = access.size ? access.address : piece->address + start;
        access.size = piece->address + at - access.address;
    }
    memcpy(before, after, piece->size);
    return access;
}

void bounce_end(struct guarded_thread *thread, int64_t result)
{
    machine_registers registers;
    if (!set_arguments(thread, thread->call.arguments, &result, &registers))
        return;
    uint64_t remaining = 0;
    vector_for_each(piece, &thread->bounce.pieces) {
        if (piece->parent == IN_ARGUMENT)
            remaining = result > 0 ? (uint64_t)result * thread->bounce.result_unit : 0;
        struct access accesses[MOST_ACCESSES] = {{piece->address, result < 0 ? 0 : piece->size,
                                                  .reads = piece->direction < KERNEL_FILLS,
                                                  .writes = piece->direction == KERNEL_FILLS}};
        if (piece->direction == KERNEL_FILLS || piece->direction == KERNEL_SENDS) {
            accesses->size = MINIMUM(piece->size, remaining);
            remaining -= accesses->size;
        }
        if (!piece->stand_in)
            continue;
        uint64_t old_start = space_keep_old_bytes(thread, accesses);
        if (piece->direction == KERNEL_FILLS)
            copy_filled(thread, piece, accesses->size);
        else if (piece->direction == KERNEL_UPDATES)
            *accesses = copy_changed(thread, piece, &old_start);
        space_report(thread, &registers, accesses, old_start, true);
    }
    /* The kernel has kept the addresses of the copies, to go on with them. */
    if (result != -RESTART_WITH_BLOCK)
        bounce_forget(thread);
}

void bounce_cancel(struct guarded_thread *thread)
{
    machine_registers registers;
    if (thread->bounce.pieces.count > 0 && tracee_get_registers(thread->traced->tid, &registers)) {
        /* An interrupted call must start afresh, since nobody would copy its results back. */
        if (thread->is_in_call)
            set_arguments(thread, thread->call.arguments, NULL, &registers);
        else if (machine_call_result(&registers) == -RESTART_WITH_BLOCK)
            set_arguments(thread, thread->call.arguments, &(int64_t){-RESTART_UNLESS_HANDLED},
                          &registers);
    }
    bounce_forget(thread);
}

void bounce_forget(struct guarded_thread *thread)
{
    thread->bounce.pieces.count = 0;
    thread->bounce.copies.size = 0;
    scratch_release(thread);
}
