//! The commands that ask about symbols, and the settings that say where debug information is.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use expect_test::expect;

use super::{open, tool};
use crate::support::debugger::{Debugger, WAVEBREAK};
use crate::support::program::Program;

#[test]
fn lines_addresses_and_names_are_described_in_gdbs_words() {
    let program = Program::build("gcc", "symbols.c", &["-g", "-O0"]);
    let line = format!("info line {}", program.line("inner"));
    let commands = [
        "info line total",
        &line,
        "info line symbols.c:21",
        "info line *total+5",
        "info line *_start",
        "info symbol total+4",
        "info symbol &origin.y",
        "info symbol 1",
        "info functions ^t",
        "info functions ^_start",
        "info variables ^origin\\b",
        "info types ^FILE$",
    ];
    let arguments = commands.iter().flat_map(|command| ["-ex", command]);
    let arguments: Vec<_> = ["-nx", "--batch", "symbols"].into_iter().chain(arguments).collect();
    let directory = program.path.parent().unwrap();
    assert_eq!(tool(directory, WAVEBREAK, &arguments), tool(directory, "gdb", &arguments));
}

#[test]
fn a_type_that_several_units_declare_is_listed_once() {
    let other = Program::build("gcc", "symbols.c", &["-g", "-c", "-fdebug-prefix-map=/=/elsewhere/"]).path;
    let flags = ["-g", other.to_str().unwrap(), "-Wl,--allow-multiple-definition"];
    let program = Program::build("gcc", "symbols.c", &flags);
    let output = Debugger::on(&program).run("info types ^point$").output;
    assert_eq!(output.matches("struct point;").count(), 1, "{output}");
    assert_eq!(output.matches("typedef struct point point;").count(), 1, "{output}");
}

#[test]
fn a_kernel_has_its_lines_and_name_before_it_is_loaded() {
    let program = Program::hip("saxpy.hip", "gfx90a", "-O0");
    let transcript = Debugger::on(&program)
        .transcript("info line @sum; info functions -n ^saxpy; info sources saxpy; info source");
    for part in [
        "<saxpy(int, float, float const*, float*)+",
        "\tvoid saxpy(int, float, const float *, float *);",
        "/saxpy.hip\n",
        "Source language is c++.",
    ] {
        assert!(transcript.contains(part), "{part} is not in:\n{transcript}");
    }
}

/// Leaves a stripped `program`, and its debug information under `store`. Returns its build id.
fn strip_into(directory: &Path) -> String {
    let program = Program::build("gcc", "symbols.c", &["-g", "-O0"]);
    let id: String = open(&program).build_id().unwrap().iter().map(|byte| format!("{byte:02x}")).collect();
    let stored = format!("store/.build-id/{}/{}.debug", &id[..2], &id[2..]);
    fs::create_dir_all(directory.join(&stored).parent().unwrap()).unwrap();
    tool(directory, "objcopy", &["--only-keep-debug", program.path.to_str().unwrap(), &stored]);
    tool(directory, "objcopy", &["--strip-all", program.path.to_str().unwrap(), "program"]);
    id
}

#[test]
fn the_debug_file_directory_may_be_set_after_loading() {
    let mut debugger = Debugger::without_program();
    strip_into(debugger.directory());
    debugger.check(
        "file program; print origin; set debug-file-directory store; print origin; info types point",
        expect![[r#"
            +file program
            +print origin
            No symbol "origin" in current context.
            +set debug-file-directory store
            +print origin
            $1 = {x = 1, y = 2}
            +info types point
            All types matching regular expression "point":

            File symbols.c:
            4:	struct point;
            7:	typedef struct point point;
        "#]],
    );
}

/// The client is a stand-in that answers from a directory, so nothing touches a network.
#[test]
fn debuginfod_is_asked_only_when_servers_are_named() {
    let ask = |servers: Option<&str>, commands: &str| {
        let mut debugger = Debugger::without_program();
        let directory = debugger.directory().to_owned();
        let id = strip_into(&directory);
        let client = directory.join("debuginfod-find");
        fs::write(
            &client,
            "#!/bin/sh\necho \"$DEBUGINFOD_URLS $*\" >asked\necho \"$PWD\"/store/.build-id/*/*.debug\n",
        )
        .unwrap();
        fs::set_permissions(&client, fs::Permissions::from_mode(0o755)).unwrap();
        debugger.command().env("PATH", &directory).envs(servers.map(|servers| ("DEBUGINFOD_URLS", servers)));
        let has_types =
            debugger.transcript(&format!("{commands}file program; print origin")).contains("{x = 1, y = 2}");
        (has_types, fs::read_to_string(directory.join("asked")).ok().map(|asked| asked.replace(&id, "ID")))
    };
    assert_eq!(ask(Some("file:///nowhere"), ""), (true, Some("file:///nowhere debuginfo ID\n".into())));
    assert_eq!(ask(Some("file:///nowhere"), "set debuginfod enabled off; "), (false, None));
    assert_eq!(ask(Some(""), ""), (false, None));
    assert_eq!(ask(None, ""), (false, None));
}

#[test]
fn damage_is_warned_of_once_and_the_program_still_stops() {
    let program = Program::build("gcc", "symbols.c", &["-g", "-O0"]);
    let mut debugger = Debugger::without_program();
    fs::write(debugger.directory().join("junk"), [0xf7; 64]).unwrap();
    tool(
        debugger.directory(),
        "objcopy",
        &["--update-section=.debug_abbrev=junk", program.path.to_str().unwrap(), "program"],
    );
    let transcript = debugger.transcript("file program; break total; break twice; run; backtrace");
    assert_eq!(transcript.matches("damaged debug information").count(), 1, "{transcript}");
    assert!(transcript.contains("in total ()") && transcript.contains("in main ()"), "{transcript}");
}

#[test]
fn a_breakpoint_on_an_indirect_function_stops_in_the_implementation_that_runs() {
    let program = Program::build("gcc", "symbols.c", &["-g", "-O0"]);
    let transcript = Debugger::on(&program).transcript("break main; run; break strlen; continue; backtrace");
    assert!(transcript.contains("\nBreakpoint 2.") && transcript.contains(" in main ("), "{transcript}");
}
