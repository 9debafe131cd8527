/* The guarded pages of an address space, and the hits on its ranges. */
#pragma once

#include "guard/injection.h"

/* `parent` is NULL, or the space that this one was forked from. */
MUST_USE struct pevkit_error *space_create(pid_t tid, const struct space *parent,
                                           struct space **space);
void space_destroy(struct space *space);
DEFINE_AUTO_POINTER(space)

size_t space_read_some(const struct space *space, uint64_t address, void *bytes, size_t size);
bool space_read(const struct space *space, uint64_t address, void *bytes, size_t size);
bool space_write(const struct space *space, uint64_t address, const void *bytes, size_t size);

/* Whether the guard takes one of the PROT_* in `wanted` from some of these bytes. */
bool space_denies(const struct space *space, uint64_t address, uint64_t size, int wanted);

/* Whether the program itself allows all of `wanted` in whichever of these bytes are guarded. */
bool space_allows(const struct space *space, uint64_t address, uint64_t size, int wanted);

/* Both need the pages to be open. The second follows the program's own changes to them. */
MUST_USE struct pevkit_error *space_add_range(struct guarded_thread *thread,
                                              const struct guard_range *range);
MUST_USE struct pevkit_error *space_reread_pages(struct guarded_thread *thread);

/* Stops the others that may be running the program's code, until the current event is handled. */
void space_pause_others(struct guarded_thread *thread);

MUST_USE bool space_open(struct injection *injection);
/* Unless some thread still needs them open. */
MUST_USE bool space_close(struct injection *injection);

/* As those two, in an injection of their own. */
MUST_USE bool space_open_with(struct guarded_thread *thread);
MUST_USE bool space_close_with(struct guarded_thread *thread);

void space_set_opener(struct guarded_thread *thread, bool is_opener);
void space_count_unguarded_time(struct guard *guard, struct space *space);

/* Keeps the watched bytes that an access is about to replace, and returns where they start. */
uint64_t space_keep_old_bytes(struct guarded_thread *thread, const struct access *access);

/* Reports one hit on each range that these touch. At most one of them is a write. */
void space_report(struct guarded_thread *thread, const machine_registers *registers,
                  const struct access accesses[MOST_ACCESSES], uint64_t old_start, bool by_kernel);
