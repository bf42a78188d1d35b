/* Puts a file of the source tree into the program. The Makefile must name it as a dependency. */
#pragma once

/* Defines `name` as the file's bytes, terminated. `path` starts at the top of the tree. */
#define EMBED_FILE(name, path)                                                                     \
    __asm__(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n.byte 0\n.popsection");       \
    extern const char name[] __attribute__((visibility("hidden")))
