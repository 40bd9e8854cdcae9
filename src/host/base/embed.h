// Puts a file in the program as `const char name[]`, with a zero byte after it.
#ifndef DINN_BASE_EMBED_H
#define DINN_BASE_EMBED_H

#define EMBED(name, file)                                                                          \
    __asm__(".pushsection .rodata\n"                                                               \
            ".balign 16\n"                                                                         \
            ".globl " #name "\n"                                                                   \
            ".hidden " #name "\n" #name ":\n"                                                      \
            ".incbin \"" file "\"\n"                                                               \
            ".byte 0\n"                                                                            \
            ".popsection")

#endif
