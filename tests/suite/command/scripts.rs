//! Command files, control flow, the shell, logging and help.

use std::fs;

use expect_test::{Expect, expect};

use super::host_program;
use crate::support::debugger::{Debugger, normalise};

#[track_caller]
fn check_file(script: &str, expected: Expect) {
    let program = host_program();
    let mut debugger = Debugger::on(&program);
    let script: String = script.lines().map(|line| debugger.with_places(line) + "\n").collect();
    fs::write(debugger.directory().join("script"), script).unwrap();
    expected.assert_eq(&normalise(&debugger.run("source script").output));
}

#[test]
fn blocks_nest_and_commands_take_arguments() {
    check_file(
        r#"define count_to
             set $i = 0
             while 1
               set $i = $i + 1
               if $i == 2
                 loop_continue
               else
                 if $i > $arg0
                   loop_break
                 end
               end
               output $i
               echo \040
             end
             echo of $argc\n
           end
           document count_to
           if you like, count.
           end
           alias three = count_to (1 + 2)
           three
           count 4 "a b"
           help count_to
           print nothing
           echo never"#,
        expect![[r#"
            1 3 of 1
            1 3 4 of 2
            if you like, count.
            script:24: Error in sourced command file: No symbol "nothing" in current context.
        "#]],
    );
}

#[test]
fn breakpoint_commands_end_at_the_one_that_resumes() {
    check_file(
        r"define hook-stop
            echo stop:
          end
          break @square
          commands
            silent
            print n
            if n < 3
              continue
            end
            echo last\n
          end
          run
          delete
          continue",
        expect![[r#"
            Breakpoint 1 at 0xADDRESS: file commands.c, line 19.
            stop:$1 = 1
            stop:$2 = 2
            stop:$3 = 3
            last
            sum=30
            [Inferior 1 (process PID) exited normally]
        "#]],
    );
}

#[test]
fn endless_recursion_is_an_error() {
    let output = Debugger::without_program().run("define again; again; end; again").output;
    assert_eq!(output, "Commands are nested over 200 deep.\n");
    let mut debugger = Debugger::without_program();
    fs::write(debugger.directory().join("itself"), "source itself").unwrap();
    expect![[r#"
        itself:1: Error in sourced command file: Commands are nested over 200 deep.
    "#]]
    .assert_eq(&debugger.run("source itself").output);
}

#[test]
fn output_goes_to_the_shell_and_the_log() {
    Debugger::without_program().check(
        r"pipe echo b\na\n | sort; | -d XX print 1|2 XX tr 3 4; !exit 3; print $_shell_exitcode
          set logging file log; set logging redirect on; set logging enabled on; echo logged\n; set logging off
          shell cat log",
        expect![[r#"
            +pipe echo b\na\n | sort
            a
            b
            +| -d XX print 1|2 XX tr 3 4
            $1 = 4
            +!exit 3
            +print $_shell_exitcode
            $2 = 3
            +set logging file log
            +set logging redirect on
            +set logging enabled on
            +shell cat log
            +echo logged\n
            logged
            +set logging off
        "#]],
    );
}

#[test]
fn help_and_completion_come_from_the_table() {
    Debugger::on(&host_program()).check(
        "help tb; help info lanes; apropos work-group; help logging
         complete info th; complete set step-width a; complete help fini; complete break sum_; complete list comm
         complete print 1+cor; complete print corner.; complete print cursor->",
        expect![[r#"
            +help tb
            tbreak [PLACE] [thread N] [work-item COORDINATES] [launch N] [if CONDITION]
            Set a breakpoint that is deleted when it is hit.
            +help info lanes
            info lanes [-all|-active|-inactive] [N...]
            List the lanes of the selected wave.
            A lane is active (A), inactive (I), or unused (U) because its work-group is too
            small; `-all` shows those too.
            +apropos work-group
            info dispatches -- List the kernel launches that are under way.
            info lanes -- List the lanes of the selected wave.
            set step-width -- What moves when a wave is stepped.
            waves -- Group the waves by kernel, stack and state, the rarest group first.
            work-item -- Select a work-item by its global id, or by its work-group and its position in that.
            +help logging
            Logging:
            set logging on -- The older spelling of `set logging enabled on`.
            set logging off -- The older spelling of `set logging enabled off`.
            set logging enabled -- Copy the debugger's output to the log file.
            set logging file -- The log file; `wavebreak.txt` at first.
            set logging overwrite -- Empty the log file when logging starts.
            set logging redirect -- Send output to the log file alone.
            +complete info th
            info threads
            +complete set step-width a
            set step-width agent
            +complete help fini
            help finish
            +complete break sum_
            break sum_of_squares
            +complete list comm
            list commands.c
            +complete print 1+cor
            print 1+corner
            +complete print corner.
            print corner.x
            print corner.y
            +complete print cursor->
            print cursor->x
            print cursor->y
        "#]],
    );
}

#[test]
fn a_usual_gdbinit_runs_to_its_end() {
    check_file(
        "set history save on
         set history filename ~/.gdb_history
         set pagination off
         set height 0
         set confirm off
         set style enabled off
         set print object on
         set print asm-demangle on
         set auto-load safe-path /
         add-auto-load-safe-path ~/src
         set debuginfod enabled off
         set follow-fork-mode parent
         set language c++
         tui enable
         winheight src +5
         display/i $pc
         show history save",
        expect![[r#"
            Saving of the history record is on.
        "#]],
    );
}
