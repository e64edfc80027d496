// Runs inside the debugged process, between a call and the function's first instruction.
//
// It may change only rax, r10, r11 and the flags, which hold nothing there, and never moves the stack
// pointer. r10 points to the function's tag, which the code to go on with follows.

// Claims the log's next record, and leaves its address in r11. If the log is full, the debugger empties it.
.macro wavebreak_claim
2:  mov rax, [rip + .Lwavebreak_recorder + {HEAD}]
3:  cmp rax, [rip + .Lwavebreak_recorder + {LIMIT}]
    jb 4f
    int3
    jmp 2b
4:  lea r11, [rax + 1]
    lock cmpxchg [rip + .Lwavebreak_recorder + {HEAD}], r11
    jne 3b
    and eax, {CAPACITY} - 1
    imul eax, eax, {RECORD_SIZE}
    lea r11, [rip + .Lwavebreak_recorder + {RECORDS}]
    add r11, rax
    mov rax, fs:[0]
    mov [r11 + 8], rax
.endm

.pushsection .rodata.wavebreak_recorder, "a"
.globl WAVEBREAK_RECORDER
.hidden WAVEBREAK_RECORDER
.balign 8
WAVEBREAK_RECORDER:
    .quad .Lwavebreak_read_draw - .Lwavebreak_recorder
    .quad .Lwavebreak_record_call - .Lwavebreak_recorder

// A multi-draw comes in here, with its list of sizes and their number below the stack pointer.
.Lwavebreak_recorder:
    cmp dword ptr [rsp - {DRAWS_LEFT}], 0
    jle .Lwavebreak_record_call
    mov rax, [rsp - {NEXT_DRAW}]
.Lwavebreak_read_draw:
    mov eax, [rax]
    mov [rsp - {DRAW_SIZE}], rax
    wavebreak_claim
    mov rax, [rsp - {DRAW_SIZE}]
    mov [r11 + 16], rax
    mov qword ptr [r11], {DRAW_TAG}
    add qword ptr [rsp - {NEXT_DRAW}], 4
    dec dword ptr [rsp - {DRAWS_LEFT}]
    jmp .Lwavebreak_recorder

.Lwavebreak_record_call:
    wavebreak_claim
    mov [r11 + 16], rdi
    mov [r11 + 24], rsi
    mov [r11 + 32], rdx
    mov [r11 + 40], rcx
    mov [r11 + 48], r8
    mov [r11 + 56], r9
    mov rax, [r10]
    or rax, [rsp]
    mov [r11], rax          // The tag comes last: it makes the record count.
    add r10, 8
    jmp r10

.org .Lwavebreak_recorder + {CODE_SIZE}, 0xcc
.popsection
