/* The function `work` and two variables, with the DWARF that DEEP, CYCLIC, SHARED or BOMB asks for. */
#define DWARF(name) .section .debug_##name, "", %progbits
#define OFFSET(label) .long label - unit

    .text
    .globl work
    .type work, %function
work:
    .zero 64
    .size work, 64

    .data
    .globl endless, nested
    .type endless, %object
    .type nested, %object
endless: .quad 0
nested: .quad 0
    .size endless, 8
    .size nested, 8

    DWARF(abbrev)
    .byte 1, 0x11, 1, 0x11, 0x01, 0x12, 0x0b, 0, 0             /* unit: low, size */
    .byte 2, 0x2e, 1, 0x03, 0x08, 0x11, 0x01, 0x12, 0x0b, 0, 0 /* function: name, low, size */
    .byte 3, 0x1d, 1, 0x31, 0x13, 0x11, 0x01, 0x12, 0x0b, 0, 0 /* inlined: origin, low, size */
    .byte 4, 0x1d, 0, 0x31, 0x13, 0x55, 0x17, 0, 0             /* inlined: origin, ranges */
    .byte 5, 0x2e, 0, 0x03, 0x08, 0x47, 0x13, 0, 0             /* function: name, specification */
    .byte 6, 0x34, 0, 0x03, 0x08, 0x49, 0x13, 0x02, 0x18, 0, 0 /* variable: name, type, location */
    .byte 7, 0x16, 0, 0x49, 0x13, 0, 0                         /* typedef: type */
    .byte 8, 0x13, 1, 0x0b, 0x0b, 0, 0                         /* struct: size */
    .byte 9, 0x0d, 0, 0x49, 0x13, 0x38, 0x0b, 0, 0             /* unnamed member: type, offset */
    .byte 0

.macro variable name, type
    .byte 6
    .string "\name"
    OFFSET(\type)
    .byte 9, 0x03
    .quad \name
.endm

.macro inlined_all_over origin
    .byte 3
    OFFSET(\origin)
    .quad work
    .byte 64
.endm

    DWARF(info)
unit:
    .long end - unit - 4
    .short 4
    .long 0
    .byte 8, 1
    .quad work
    .byte 64
helper: /* it is its own specification */
    .byte 5
    .string "helper"
    OFFSET(helper)
    variable endless, own_typedef
    variable nested, own_member
own_typedef:
    .byte 7
    OFFSET(own_typedef)
own_member:
    .byte 8, 8
.rept 8
    .byte 9
    OFFSET(own_member)
    .byte 0
.endr
    .byte 0, 2
    .string "work"
    .quad work
    .byte 64
#if defined DEEP
.rept 20000
    inlined_all_over helper
.endr
    .zero 20000
#elif defined CYCLIC
own_origin:
    inlined_all_over own_origin
    inlined_all_over helper
    .byte 0, 0
#elif defined SHARED
.rept 20000
    .byte 4
    OFFSET(helper)
    .long 0
.endr
#endif
    .byte 0, 0
end:

    DWARF(ranges)
#if defined SHARED
.rept 20000
    .quad 0, 1
.endr
#elif defined BOMB
    .zero 80 << 20
#endif
    .quad 0, 0

    .section .note.GNU-stack, "", %progbits
