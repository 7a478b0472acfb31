/* Flash, then RAM, in the one block of memory that run_unicorn.c maps. */
ENTRY(main)
MEMORY {
    FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 8M
    RAM (rw) : ORIGIN = 0x08800000, LENGTH = 1M
}
SECTIONS {
    .text : { *(.text*) *(.rodata*) *(.srodata*) . = ALIGN(4); } > FLASH
    .ARM.exidx : { *(.ARM.extab*) *(.ARM.exidx*) } > FLASH
    .data : { *(.data*) *(.sdata*) } > RAM
    .bss : { *(.bss*) *(.sbss*) *(COMMON) } > RAM
    _end = .;
    /DISCARD/ : { *(.eh_frame) }
}
