//! The commands on a host program.

use std::fs;

use expect_test::{Expect, expect};

use super::host_program;
use crate::support::debugger::{Debugger, normalise};
use crate::support::process::{run, with_rocm};

#[track_caller]
fn check(commands: &str, expected: Expect) {
    Debugger::on(&host_program()).check(commands, expected);
}

/// Our output is gdb's, to the letter.
#[track_caller]
fn check_beside_gdb(commands: &str) {
    let program = host_program();
    let mut debugger = Debugger::on(&program);
    let mut gdb = with_rocm("gdb");
    gdb.args(["-nx", "-batch", "-iex", "set debuginfod enabled off", "-iex", "set trace-commands on"])
        .arg(&program.path);
    for command in commands.lines().flat_map(|line| line.split("; ")) {
        gdb.arg("-ex").arg(debugger.with_places(command.trim()));
    }
    let ours = debugger.transcript(commands);
    // gdb also traces the commands within a command.
    let is_given = |line: &str| ours.lines().any(|given| given == line.trim_end());
    let is_chatter = |line: &&str| {
        ["thread_db", "auto-load", "[answered Y"].iter().any(|sign| line.contains(sign))
            || line.starts_with('+') && !is_given(line)
    };
    let theirs: String =
        run(&mut gdb).output.split_inclusive('\n').filter(|line| !is_chatter(line)).collect();
    let theirs = normalise(&theirs);
    let difference = ours.lines().zip(theirs.lines()).find(|(ours, theirs)| ours != theirs);
    assert!(ours == theirs, "they part at {difference:?}; ours:\n{ours}\ngdb's:\n{theirs}");
}

#[test]
fn stepping_and_the_stack_are_as_in_gdb() {
    check_beside_gdb(
        "start; n 6; n; s; n 2; s; bt; bt 1; bt -1; up; i lo; i ar; up 9; up; do; f 0; do; f 7; frame function main; f 0
         fin; n; u; u; advance @return; bt full 1; frame apply 2 p 1; si; ni; c; bt; n",
    );
}

#[test]
fn breakpoints_are_as_in_gdb() {
    check_beside_gdb(
        "i b; b square if n > 1; tb @add; b *sum_of_squares; ignore 3 5; dis 2; i b; en 2; r; c; cond 1; c; i b 1
         d 9; clear square; clear square; b +1; d 3-4; i b; k; i b 7",
    );
}

#[test]
fn values_and_memory_are_as_in_gdb() {
    check_beside_gdb(
        "p corner; b @add; r; p/x primes; p; p -pretty -- *cursor; p/2x 1; output total; echo \\n; set var total = 7
         with print elements 3 -- print primes; p primes; init-if-undefined $a = 1; init-if-undefined $a = 2; p $a
         set print elements 2; p primes; x/3dw primes; x; x/2xb; x/-2dw &primes[2]; c
         i r eflags",
    );
}

#[test]
fn listing_is_as_in_gdb() {
    check_beside_gdb(
        "l square; l; l -; l 3,5; set listsize 3; l ,12; l @return; search spin; rev point; l 500; l 1; l -",
    );
}

#[test]
fn signals_and_exits_are_as_in_gdb() {
    check_beside_gdb("r fail; p $_exitcode; b @print; r; signal SIGTERM; p $_exitsignal; r; kill; kill");
}

#[test]
fn the_program_gets_its_arguments_environment_and_directory() {
    check(
        "set args describe 'a b' c > out; set environment GREETING = hello there; show environment GREETING; run
         shell cat out; unset environment GREETING; set cwd /; run describe; show args",
        expect![[r#"
            +set args describe 'a b' c > out
            +set environment GREETING = hello there
            +show environment GREETING
            GREETING = hello there
            +run
            [Inferior 1 (process PID) exited normally]
            +shell cat out
            [a b][c] GREETING=hello there in HERE
            sum=30
            +unset environment GREETING
            +set cwd /
            +run describe
             GREETING=(null) in /
            sum=30
            [Inferior 1 (process PID) exited normally]
            +show args
            Argument list to give program being debugged when it is started is "describe".
        "#]],
    );
}

#[test]
fn threads_are_listed_selected_and_found_without_their_escapes() {
    let commands = "set print thread-events off; break @threads; run threads; thread; thread find sly|work
                    thread apply all -s frame function wait_forever; thread apply 3 1 -q print $_thread; thread 9; lane 1";
    let transcript = Debugger::on(&host_program()).transcript(commands);
    assert!(!transcript.contains('\x1b'));
    // Where in their function the other threads are is up to the scheduler.
    let is_settled = |line: &&str| !line.starts_with(|c: char| c == '#' || c.is_ascii_digit());
    expect![[r#"
        +set print thread-events off
        +break commands.c:43
        Breakpoint 1 at 0xADDRESS: file commands.c, line 43.
        +run threads

        Thread 1 "commands" hit Breakpoint 1, start_threads () at commands.c:43
        +thread
        [Current thread is 1 (Thread 0xADDRESS (LWP PID))]
        +thread find sly|work
        Thread 2 has target name 'worker'
        Thread 3 has target name '\033[2Jsly'
        +thread apply all -s frame function wait_forever

        Thread 3 (Thread 0xADDRESS (LWP PID) "\033[2Jsly"):

        Thread 2 (Thread 0xADDRESS (LWP PID) "worker"):
        +thread apply 3 1 -q print $_thread
        $1 = 3
        $2 = 1
        +thread 9
        Unknown thread 9.
        +lane 1
        Thread 1 is a host thread, which has no lanes; select a wave.
    "#]]
    .assert_eq(&transcript.split_inclusive('\n').filter(is_settled).collect::<String>());
}

#[test]
fn saved_breakpoints_come_back() {
    check(
        "rbreak ^(sum_of_)?squares?$; commands; up; end; tbreak @print if argc > 1; commands; print argc; end; disable 1; break nowhere
         set breakpoint pending on; break nowhere; save breakpoints saved; delete; source saved; info breakpoints",
        expect![[r#"
            +rbreak ^(sum_of_)?squares?$
            Breakpoint 1 at 0xADDRESS: file commands.c, line 19.
            Breakpoint 2 at 0xADDRESS: file commands.c, line 24.
            +commands
            +tbreak commands.c:72 if argc > 1
            Temporary breakpoint 3 at 0xADDRESS: file commands.c, line 72.
            +commands
            +disable 1
            +break nowhere
            Function "nowhere" not defined.  To wait for a library, "set breakpoint pending on".
            +set breakpoint pending on
            +break nowhere
            Breakpoint 4 (nowhere) pending.
            +save breakpoints saved
            +delete
            +source saved
            +break square
            Breakpoint 5 at 0xADDRESS: file commands.c, line 19.
            +commands
            +disable $bpnum
            +break sum_of_squares
            Breakpoint 6 at 0xADDRESS: file commands.c, line 24.
            +commands
            +tbreak commands.c:72
            Temporary breakpoint 7 at 0xADDRESS: file commands.c, line 72.
            +condition $bpnum argc > 1
            +commands
            +break nowhere
            Breakpoint 8 (nowhere) pending.
            +info breakpoints
            Num     Type           Disp Enb Address            What
            5       breakpoint     keep n   0xADDRESS in square at commands.c:19
                    up
            6       breakpoint     keep y   0xADDRESS in sum_of_squares at commands.c:24
                    up
            7       breakpoint     del  y   0xADDRESS in main at commands.c:72
            	stop only if argc > 1
                    print argc
            8       breakpoint     keep y   <PENDING>          nowhere
        "#]],
    );
}

#[test]
fn displays_follow_the_stops() {
    check(
        "break @add; run; display total; display/x i; display/2dw primes; continue; info display; undisplay 1 9; disable display 3; step; finish",
        expect![[r#"
            +break commands.c:26
            Breakpoint 1 at 0xADDRESS: file commands.c, line 26.
            +run

            Breakpoint 1, sum_of_squares (count=4) at commands.c:26
            26	        total += square(i); // @add
            +display total
            1: total = 0
            +display/x i
            2: /x i = 0x1
            +display/2dw primes
            3: x/2dw primes  0xADDRESS <primes>:	2	3
            +continue

            Breakpoint 1, sum_of_squares (count=4) at commands.c:26
            26	        total += square(i); // @add
            1: total = 1
            2: /x i = 0x2
            3: x/2dw primes  0xADDRESS <primes>:	2	3
            +info display
            Auto-display expressions now in effect:
            Num Enb Expression
            1:   y  total
            2:   y  /x i
            3:   y  /2dw primes
            +undisplay 1 9
            No display number 9.
            +disable display 3
            +step
            square (n=2) at commands.c:19
            19	    int result = n * n; // @square
            +finish
            0xADDRESS in sum_of_squares (count=4) at commands.c:26
            26	        total += square(i); // @add
            Value returned is $1 = 4
            2: /x i = 0x2
        "#]],
    );
}

#[test]
fn memory_is_dumped() {
    let program = host_program();
    let mut debugger = Debugger::on(&program);
    debugger.check(
        "start; dump binary memory primes primes &primes[2]; dump memory none 0 8",
        expect![[r#"
        +start
        Temporary breakpoint 1 at 0xADDRESS: file commands.c, line 65.

        Temporary breakpoint 1, main (argc=1, argv=0xADDRESS) at commands.c:65
        65	    const char *mode = argc > 1 ? argv[1] : ""; // @main
        +dump binary memory primes primes &primes[2]
        +dump memory none 0 8
        Cannot access memory at address 0x0
    "#]],
    );
    assert_eq!(fs::read(debugger.directory().join("primes")).unwrap(), [2, 0, 0, 0, 3, 0, 0, 0]);
    assert!(!debugger.directory().join("none").exists());
}

#[test]
fn code_is_shown_without_panes() {
    check(
        "layout regs; focus cmd; break square; run; layout src; set disassembly-flavor intel; disassemble /s; x/2i $pc
         disassemble /r $pc,+1; info frame",
        expect![[r#"
            +layout regs
            [The program has no registers now.]
            +focus cmd
            +break square
            Breakpoint 1 at 0xADDRESS: file commands.c, line 19.
            +run

            Breakpoint 1, square (n=1) at commands.c:19
            19	    int result = n * n; // @square
            +layout src
            commands.c:
               12	struct point corner = {3, 4};
               13	struct point *cursor = &corner;
               14	int primes[6] = {2, 3, 5, 7, 11, 13};
               15	volatile int spins;
               16	static pthread_barrier_t started;
               17
               18	int square(int n) {
            => 19	    int result = n * n; // @square
               20	    return result;
               21	}
               22
               23	int sum_of_squares(int count) {
               24	    int total = 0; // @total
               25	    for (int i = 1; i <= count; i++) {
               26	        total += square(i); // @add
            +set disassembly-flavor intel
            +disassemble /s
            Dump of assembler code for function square:
            commands.c:
            18	int square(int n) {
               0xADDRESS <+0>:	push   rbp
               0xADDRESS <+1>:	mov    rbp, rsp
               0xADDRESS <+4>:	mov    dword ptr [rbp - 0x14], edi

            19	    int result = n * n; // @square
            => 0xADDRESS <+7>:	mov    eax, dword ptr [rbp - 0x14]
               0xADDRESS <+10>:	imul   eax, eax
               0xADDRESS <+13>:	mov    dword ptr [rbp - 4], eax

            20	    return result;
               0xADDRESS <+16>:	mov    eax, dword ptr [rbp - 4]

            21	}
               0xADDRESS <+19>:	pop    rbp
               0xADDRESS <+20>:	ret
            End of assembler dump.
            +x/2i $pc
            => 0xADDRESS <square+7>:	mov    eax, dword ptr [rbp - 0x14]
               0xADDRESS <square+10>:	imul   eax, eax
            +disassemble /r $pc,+1
            Dump of assembler code from 0xADDRESS to 0xADDRESS:
            => 0xADDRESS <square+7>:	8b 45 ec            	mov    eax, dword ptr [rbp - 0x14]
            End of assembler dump.
            +info frame
            Stack level 0, frame at 0xADDRESS:
             rip = 0xADDRESS in square (commands.c:19); saved rip = 0xADDRESS
             called by frame at 0xADDRESS
             argument n = 1, at 0xADDRESS
             Saved registers:
              rbp at 0xADDRESS, rip at 0xADDRESS
        "#]],
    );
}
