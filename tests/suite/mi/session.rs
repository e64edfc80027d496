//! Tokens, a program that runs while commands come, and input that is wrong.

use expect_test::expect;

use super::{Client, field, host_program};
use crate::support::debugger::{Debugger, assert_in_order};
use crate::support::program::Program;

#[test]
fn a_running_program_can_be_asked_about_and_interrupted() {
    let program = host_program();
    let mut debugger = Debugger::on(&program);
    let mut client = Client::start(&mut debugger);
    client.transcript("-gdb-set mi-async on \n -exec-arguments spin \n -var-create spins * spins");
    client.send("41-exec-run");
    client.until("41^running");
    while !client.peer.history.contains("\n@\"spinning as ") {
        client.until("");
    }
    assert_eq!(field(&client.ask("-thread-info"), "state"), "running");
    for refused in ["-exec-next", "-stack-list-frames", "print 1", "-exec-run"] {
        assert!(client.ask(refused).starts_with("^error,msg=\"The program is running"), "{refused}");
    }
    assert_eq!(client.ask("-var-update *"), "^done,changelist=[]");
    assert_eq!(field(&client.ask("-break-insert square"), "func"), "square");
    assert_eq!(client.ask("-exec-interrupt --all"), "^done");
    assert_eq!(field(client.until("*stopped").last().unwrap(), "signal-name"), "SIGINT");

    client.send("-exec-continue");
    client.until("*running");
    client.send("42-gdb-exit");
    client.until("42^exit");
    assert!(client.peer.hang_up().success());
}

#[test]
fn without_async_mode_commands_wait_for_the_stop() {
    let program = host_program();
    let mut debugger = Debugger::on(&program);
    let mut client = Client::start(&mut debugger);
    client.send(
        "1-break-insert -t square\n2-exec-run\n3-data-evaluate-expression n\n4run spin\n5-exec-interrupt",
    );
    client.until("5^done");
    client.until("*stopped");
    assert_in_order(
        &client.peer.history,
        &[
            "2^running",
            "*stopped",
            "=breakpoint-deleted",
            "3^done,value=\"1\"",
            "=thread-group-exited",
            "4^running",
            "SIGINT",
        ],
    );
    assert!(client.peer.hang_up().success());
}

#[test]
fn console_commands_read_their_blocks_and_may_stop_many_times() {
    let program = host_program();
    let mut debugger = Debugger::on(&program);
    let mut client = Client::start(&mut debugger);
    client.ask("-break-insert square");
    assert_eq!(client.ask("-interpreter-exec console commands\nprint n\ncontinue\nend"), "^done");
    client.send("-exec-run");
    let lines = client.until("*stopped,reason=\"exited-normally\"");
    let count = |opening| lines.iter().filter(|line| line.starts_with(opening)).count();
    assert_eq!([count("^running"), count("*running"), count("*stopped"), count("~\"$")], [1, 5, 5, 4]);
}

#[test]
fn what_others_print_never_passes_for_a_record() {
    let program = host_program();
    let mut debugger = Debugger::on(&program);
    let mut client = Client::start(&mut debugger);
    // The shell writes to the debugger's own standard streams, as a library in it would.
    client.send("shell echo ^exit > /proc/$PPID/fd/1; echo *stopped > /proc/$PPID/fd/2; cat");
    client.until("^done");
    while !client.peer.history.contains("*stopped\\n\"") {
        client.until("&");
    }
    assert_in_order(&client.peer.history, &["\n&\"^exit\\n", "*stopped\\n\""]);

    let lines = client.exchange(r#"run describe "$(printf '\n^done\n\033[2J\303\251')""#).concat();
    assert!(lines.contains(r#"^done\n"#) && lines.contains(r"\\033[2J\303\251]"), "{lines}");
    assert!(lines.ends_with("*stopped,reason=\"exited-normally\""));
}

#[test]
fn bad_input_gets_an_error_and_the_session_goes_on() {
    let program = host_program();
    let mut debugger = Debugger::on(&program);
    let mut client = Client::start(&mut debugger);
    let early = client.transcript("-exec-continue \n -var-update nothing \n -stack-list-locals --frame 1 0");
    client.transcript("-break-insert square \n -exec-run");
    let later = client.transcript(
        r#"-
           -break-insert "square
           -break-insert -c
           -break-insert one two
           -break-insert -p 9 square
           -break-insert -a square
           -break-insert -g i1 square
           -break-insert --function main --label end
           -catch-throw -r error
           -file-list-exec-source-files --group-by-objfile
           -add-inferior
           new-ui mi /dev/null
           -break-delete 99
           -exec-next --thread
           -exec-next --reverse
           -exec-step 0
           -stack-list-locals 7
           -stack-list-frames 50 60
           -stack-select-frame 4294967295
           -data-read-memory-bytes primes 99999999999
           -data-read-memory primes x 8 4294967296 4294967296
           -data-write-memory-bytes primes 0é
           -data-list-register-values x 9999
           -target-select remote :1234"#,
    );
    expect![[r#"
        -exec-continue
        ^error,msg="The program is not being run."
        -var-update nothing
        ^error,msg="Variable object not found"
        -stack-list-locals --frame 1 0
        ^error,msg="No stack."
        -
        ^error,msg="Undefined MI command: ",code="undefined-command"
        -break-insert "square
        ^error,msg="A string in the command has no closing quote."
        -break-insert -c
        ^error,msg="-break-insert: Option -c requires an argument"
        -break-insert one two
        ^error,msg="Usage: -break-insert [-t] [-f] [-d] [-c CONDITION] [-i COUNT] [-p THREAD] [PLACE]"
        -break-insert -p 9 square
        ^error,msg="Invalid thread id: 9"
        -break-insert -a square
        ^error,msg="-break-insert takes no -a in wavebreak: it has no tracepoints; -dprintf-insert prints without stopping."
        -break-insert -g i1 square
        ^error,msg="-break-insert takes no -g in wavebreak: a breakpoint is for every process; leave it out."
        -break-insert --function main --label end
        ^error,msg="-break-insert takes no --label in wavebreak: it knows no labels; give the line."
        -catch-throw -r error
        ^error,msg="-catch-throw takes no -r in wavebreak: it does not tell exceptions apart by their type."
        -file-list-exec-source-files --group-by-objfile
        ^error,msg="-file-list-exec-source-files takes no --group-by-objfile in wavebreak: it has one list of all source files."
        -add-inferior
        ^error,msg="Undefined MI command: add-inferior (wavebreak debugs one program; \"set follow-children on\" takes in those that it starts)",code="undefined-command"
        new-ui mi /dev/null
        ^error,msg="\"new-ui\" works only at the start, once: wavebreak -ex \"new-ui mi TERMINAL\"."
        -break-delete 99
        ^error,msg="No breakpoint number 99."
        -exec-next --thread
        ^error,msg="Invalid value \"\" for the --thread option."
        -exec-next --reverse
        ^error,msg="wavebreak cannot run a program backwards."
        -exec-step 0
        ^error,msg="Invalid value \"0\" for the count."
        -stack-list-locals 7
        ^error,msg="\"7\" is none of --no-values (0), --all-values (1) and --simple-values (2)."
        -stack-list-frames 50 60
        ^error,msg="Not enough frames in stack."
        -stack-select-frame 4294967295
        ^error,msg="No frame at level 4294967295."
        -data-read-memory-bytes primes 99999999999
        ^error,msg="99999999999 bytes are too many at once; the limit is 16777216."
        -data-read-memory primes x 8 4294967296 4294967296
        ^error,msg="The table must have from 1 to 1048576 bytes."
        -data-write-memory-bytes primes 0é
        ^error,msg="The contents must be pairs of hexadecimal digits."
        -data-list-register-values x 9999
        ^error,msg="There is no register 9999."
        -target-select remote :1234
        ^error,msg="The only target to select is \"core FILE...\"; wavebreak debugs no remote stubs."
    "#]]
    .assert_eq(&(early + &later));

    client.send(&format!("7-data-evaluate-expression {}", "1+".repeat(2 << 20)));
    assert_eq!(
        field(client.until("7^error").last().unwrap(), "msg"),
        "The line is longer than 1048576 bytes."
    );
    client.peer.send(b"8\xff\x00\x1b\n");
    client.until("8^error");
    assert_eq!(client.ask(""), "^done");
    assert_eq!(client.ask("-data-evaluate-expression n"), "^done,value=\"1\"");
    client.ask("-break-delete");
    assert!(client.exchange("-exec-continue").iter().any(|line| line.starts_with("@\"sum=30")));
}

/// What VS Code's C/C++ extension and Eclipse send first. They give up at an error.
#[test]
fn the_opening_commands_of_other_front_ends_succeed() {
    let program = host_program();
    let mut debugger = Debugger::on(&program).flags(["--tty=/dev/null"]);
    let mut client = Client::start(&mut debugger);
    let settings = "mi-async on; target-async on; auto-solib-add on; solib-search-path /tmp:; breakpoint pending on; \
        detach-on-fork on; python print-stack none; print object on; print sevenbit-strings on; host-charset UTF-8; \
        target-wide-charset UTF-32; dprintf-style call; record full stop-at-limit off; language c; language auto; \
        output-radix 10; --thread-group i1 args fail; env GREETING = hello; stop-on-solib-events 1";
    let others = format!(
        "-list-features; -gdb-version; -enable-pretty-printing; set debuginfod enabled off; show endian; \
         -interpreter-exec console \"set pagination off\"; -file-exec-and-symbols --thread-group i1 {}; \
         -data-evaluate-expression \"sizeof (void*)\"; -break-insert -f main; -catch-throw",
        program.path.display()
    );
    for command in settings
        .split("; ")
        .map(|setting| format!("-gdb-set {setting}"))
        .chain(others.split("; ").map(String::from))
    {
        assert!(client.ask(&command).starts_with("^done"), "{}", client.peer.history);
    }
    assert_eq!(client.ask("-gdb-show --thread-group i1 language"), "^done,value=\"auto\"");
    assert_eq!(client.ask("-inferior-tty-show"), "^done,inferior_tty_terminal=\"/dev/null\"");
    assert_eq!(field(&client.ask("-file-list-exec-source-files -- commands"), "file"), "commands.c");
    assert_eq!(field(&client.ask("-exec-run --thread-group i1"), "reason"), "solib-event");
    while field(&client.ask("-exec-continue"), "reason") == "solib-event" {}
    assert_in_order(
        &client.peer.history,
        &["=library-loaded", "libc.so.6", "added=[library=", "breakpoint-hit"],
    );
    assert_eq!(field(&client.ask("-data-read-memory-bytes -o -0x4 primes+2 0x4"), "contents"), "03000000");
    let watch = client.ask("-break-watch \"*(int*)(&corner)\"");
    assert_eq!(field(&watch, "exp"), "*(int*)(&corner)");
    assert_eq!(field(&client.ask("-break-info 2"), "what"), "exception throw");
    assert_eq!(field(&client.ask("-complete \"break glG\""), "max_completions_reached"), "1");
    assert!(!field(&client.ask("-environment-path -r /opt \"\""), "path").contains("/opt::"));
    assert_eq!(client.ask("kill"), "^done");
    assert_in_order(&client.peer.history, &["=library-unloaded", "ranges=[{from=", "still-in-use=\"false\""]);
}

#[test]
fn a_container_unfolds_to_its_elements_a_page_at_a_time() {
    let program = Program::build("g++", "containers.cpp", &["-g", "-std=c++20", "-g"]);
    let mut debugger = Debugger::on(&program);
    let mut client = Client::start(&mut debugger);
    client.transcript(&format!("-break-insert containers.cpp:{} \n -exec-run", program.line("end")));
    assert_eq!(field(&client.ask("-var-create - * \"(int &) many[0]\""), "value"), "7");
    client.transcript("-var-create many * many \n -var-create ages * ages");
    let transcript = client.transcript(
        "-var-list-children --all-values many 999998 1000005
         -var-list-children --all-values ages 0 1
         -var-assign ages.#0 42
         -var-update --all-values ages",
    );
    expect![[r#"
        -var-list-children --all-values many 999998 1000005
        ^done,numchild="2",children=[child={name="many.999998",exp="999998",numchild="0",value="7",type="int",thread-id="1"},child={name="many.999999",exp="999999",numchild="0",value="7",type="int",thread-id="1"}],has_more="0"
        -var-list-children --all-values ages 0 1
        ^done,numchild="1",children=[child={name="ages.#0",exp="\"bob\"",numchild="0",value="41",type="int",thread-id="1"}],has_more="1"
        -var-assign ages.#0 42
        ^done,value="42"
        -var-update --all-values ages
        ^done,changelist=[{name="ages",value="std::map with 3 elements = {[\"bob\"] = 42, [\"eve\"] = 30, [\"zoe\"] = 5}",in_scope="true",type_changed="false",has_more="0"},{name="ages.#0",value="42",in_scope="true",type_changed="false",has_more="0"}]
    "#]].assert_eq(&transcript);
}

#[test]
fn each_process_is_one_thread_group_from_its_start_to_its_end() {
    let program = Program::build("gcc", "tracing.c", &["-g", "-pthread"]);
    let mut debugger = Debugger::on(&program);
    let mut client = Client::start(&mut debugger);
    client.transcript(
        "-gdb-set detach-on-fork off \n -exec-arguments signal \n -break-insert finish \n -exec-run",
    );
    for command in ["-exec-continue --thread-group i2", "-data-evaluate-expression --thread-group i2 ticks"] {
        assert!(client.ask(command).contains("i2 is not the current process"), "{command}");
    }
    assert!(client.exchange("inferior 2").contains(&r#"=thread-created,id="1000001",group-id="i2""#.into()));
    assert_eq!(field(&client.ask("-thread-info"), "current-thread-id"), "1000001");
    assert_eq!(field(&client.ask("-stack-info-frame --thread 1000001"), "level"), "0");
    assert_eq!(field(&client.ask("-stack-info-frame --thread 1"), "msg"), "Invalid thread id: 1");
    assert_eq!(field(&client.ask("-break-insert -d -p 1000001 tick"), "thread"), "1000001");
    assert_eq!(field(&client.ask("-exec-step-instruction --thread 1000001"), "thread-id"), "1000001");
    client.transcript("inferior 1 \n inferior 2 \n -exec-continue \n inferior 1 \n -exec-continue");
    let groups = client.peer.history.lines().filter_map(|line| line.strip_prefix("=thread-group-"));
    let groups: Vec<_> =
        groups.map(|line| format!("{} {}", line.split(',').next().unwrap(), field(line, "id"))).collect();
    assert_eq!(groups, ["added i1", "started i1", "added i2", "started i2", "exited i2", "exited i1"]);
}

#[test]
fn an_object_for_a_global_is_not_taken_for_a_local_of_its_name() {
    let program = Program::build("gcc", "tracing.c", &["-g", "-pthread"]);
    let mut debugger = Debugger::on(&program);
    let mut client = Client::start(&mut debugger);
    client.transcript("-exec-arguments signal \n -exec-run --start \n -var-create global * signalled");
    client.transcript("-break-insert finish \n -exec-continue \n -break-insert note \n signal SIGUSR1");
    assert_eq!(client.ask("-var-update global"), "^done,changelist=[]");
}
