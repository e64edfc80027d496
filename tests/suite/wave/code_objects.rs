//! Code objects that the program loads and unloads as it runs.

use expect_test::expect;
use regex::Regex;

use super::{lines_with, session};
use crate::support::gpu::Gpu;
use crate::support::program::Program;

/// `MODULE` in the commands, and in the outline, is the path of a code object.
#[track_caller]
fn with_module(commands: &str) -> String {
    let gpu = Gpu::any();
    let architecture = format!("--offload-arch={}", gpu.architecture);
    let module = Program::build("hipcc", "wave_module.hip", &[&architecture, "--genco", "-g", "-O0"]);
    let path = module.path.to_str().unwrap();
    session(&gpu, &commands.replace("MODULE", path)).replace(path, "MODULE")
}

#[test]
fn a_code_object_is_copied_before_the_program_wipes_it() {
    let commands =
        "set breakpoint pending on; break answer; run module MODULE; continue; backtrace; continue";
    expect![[r#"
        +set breakpoint pending on
        +break answer
        +run module MODULE
        [Switching to (0,0,0)[0,0,0]]
        "put" hit Breakpoint 1, answer ()
        @answer
        +continue
        [Switching to (0,0,0)[0,0,0]]
        "put" hit Breakpoint 1, answer ()
        @answer
        +backtrace
        #0  answer ()
        #1  put ()
        +continue
        result 42
        [Inferior exited normally]
    "#]]
    .assert_eq(&with_module(commands));
}

#[test]
fn each_load_and_unload_stops_and_is_named_if_the_user_asks() {
    let commands =
        "tbreak @load; run module MODULE; set stop-on-solib-events 1; continue; continue; continue; continue
                    continue; continue; set stop-on-solib-events 0; continue";
    let seen = with_module(commands);
    let seen = seen + &with_module("tbreak @launch; run sum; set stop-on-solib-events 1; continue");
    let range = Regex::new("#offset=.*").unwrap();
    expect![[r#"
          Inferior loaded memory://PID
          Inferior unloaded memory://PID
          Inferior loaded memory://PID
          Inferior unloaded memory://PID
        [Inferior exited normally]
          Inferior loaded file://BUILD/waves
    "#]]
    .assert_eq(&range.replace_all(&lines_with(&seen, "Inferior"), ""));
}

#[test]
fn code_is_loaded_while_waves_keep_passing_a_breakpoint() {
    expect![[r#"
        +break @spin if *released == 2
        +run reload MODULE
        result 5
        [Inferior exited normally]
    "#]]
    .assert_eq(&with_module("break @spin if *released == 2; run reload MODULE"));
}
