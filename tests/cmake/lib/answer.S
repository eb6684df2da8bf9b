  .section .rodata
  .globl answer
  .balign 4
answer:
  .long 42
  .section .note.GNU-stack, "", %progbits
