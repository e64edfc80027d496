//! Each kind of request, on a host program.

use serde_json::{Value as Json, json};

use super::{Client, each, host_program, named, text};
use crate::support::debugger::Debugger;
use crate::support::program::Program;

fn launch(debugger: &mut Debugger, program: &Program, mode: &str) -> Client {
    Client::open(debugger, "launch", json!({ "program": program.path, "args": [mode] }))
}

/// Stopped in `square`, at its first call.
fn in_square(debugger: &mut Debugger, program: &Program) -> (Client, Json) {
    let mut client = launch(debugger, program, "");
    client.break_on_lines(program, json!([{ "line": program.line("square"), "hitCondition": "== 1" }]));
    let (_, frame) = client.stop_after("configurationDone", json!({}));
    (client, frame)
}

#[test]
fn a_program_starts_as_it_is_configured() {
    let program = host_program();
    let configuration = json!({
        "program": program.path, "args": ["describe", "$HOME *", "\u{1b}[2J"], "env": { "GREETING": " hé " },
        "cwd": "/usr", "stopOnEntry": true, "commands": ["echo ready\\n"],
    });
    let mut debugger = Debugger::on(&program);
    let mut client = Client::open(&mut debugger, "launch", configuration);
    let (stop, frame) = client.stop_after("configurationDone", json!({}));
    assert_eq!((&stop["reason"], &frame["line"]), (&json!("entry"), &json!(program.line("main"))));
    assert_eq!(frame["source"]["path"], json!(program.source));
    assert_eq!(client.finish(), 0);
    assert!(client.output.contains("\nready\n"));
    assert!(
        client.output.contains("[$HOME *][\\033[2J] GREETING= hé  in /usr\nsum=30\n"),
        "{}",
        client.output
    );
    client.ask("disconnect", json!({}));
    assert!(client.peer.hang_up().success());
}

#[test]
fn every_kind_of_breakpoint_stops_or_logs() {
    let program = host_program();
    let mut debugger = Debugger::on(&program);
    let mut client = launch(&mut debugger, &program, "");
    let logging = json!({ "line": program.line("square"), "logMessage": "\"{n}\" is 100% of {corner}" });
    let lines = json!([
        logging,
        { "line": program.line("add"), "condition": "i == 2" },
        { "line": program.line("add"), "condition": "nonsense" },
        { "line": 9999 },
    ]);
    let set = client.break_on_lines(&program, lines);
    assert_eq!(each(&set, "verified"), json!([true, true, false, false]));
    assert!(text(&set[2]["message"]).contains("nonsense"));
    client.ask("setFunctionBreakpoints", json!({ "breakpoints": [{ "name": "sum_of_squares" }] }));

    let (stop, frame) = client.stop_after("configurationDone", json!({}));
    assert_eq!((&stop["reason"], &frame["name"]), (&json!("function breakpoint"), &json!("sum_of_squares")));
    let (stop, frame) = client.stop_after("continue", json!({ "threadId": 1 }));
    assert_eq!(
        (&stop["hitBreakpointIds"][0], &client.watch(&frame, "i")["result"]),
        (&set[1]["id"], &json!("2"))
    );
    assert!(client.output.contains("\"1\" is 100% of {x = 3, y = 4}\n"), "{}", client.output);
    assert_eq!(client.break_on_lines(&program, json!([logging]))[0]["id"], set[0]["id"]);

    let locals = client.scope(&frame, "Locals")["variablesReference"].take();
    let data = client.ask("dataBreakpointInfo", json!({ "variablesReference": locals, "name": "total" }));
    client.ask(
        "setDataBreakpoints",
        json!({ "breakpoints": [{ "dataId": data["dataId"], "hitCondition": "2" }] }),
    );
    let (stop, frame) = client.stop_after("continue", json!({ "threadId": 1 }));
    assert_eq!(
        (&stop["reason"], &client.watch(&frame, "total")["result"]),
        (&json!("data breakpoint"), &json!("14"))
    );
    client.ask("setDataBreakpoints", json!({ "breakpoints": [] }));

    let caller = client.frames(&json!(1))[1]["instructionPointerReference"].take();
    client.ask("setInstructionBreakpoints", json!({ "breakpoints": [{ "instructionReference": caller }] }));
    let (stop, frame) = client.stop_after("continue", json!({ "threadId": 1 }));
    assert_eq!(
        (&stop["reason"], &frame["instructionPointerReference"]),
        (&json!("instruction breakpoint"), &caller)
    );

    client.console(&frame, &format!("delete {}", set[0]["id"]));
    let removal = client.claim(|message| message["body"]["reason"] == "removed");
    assert_eq!(removal["body"]["breakpoint"]["id"], set[0]["id"]);
    assert_eq!(client.finish(), 0);
}

#[test]
fn a_file_is_found_by_another_path() {
    let program = host_program();
    let mut debugger = Debugger::on(&program);
    let mut client = launch(&mut debugger, &program, "");
    let (link, namesake) = (debugger.directory().join("link"), debugger.directory().join("commands.c"));
    std::os::unix::fs::symlink(program.source.parent().unwrap(), &link).unwrap();
    std::fs::write(&namesake, "").unwrap();
    for (path, is_the_programs) in [(link.join("commands.c"), true), (namesake, false)] {
        let arguments =
            json!({ "source": { "path": path }, "breakpoints": [{ "line": program.line("add") }] });
        assert_eq!(client.ask("setBreakpoints", arguments)["breakpoints"][0]["verified"], is_the_programs);
    }
}

#[test]
fn steps_go_by_lines_frames_and_instructions() {
    let program = host_program();
    let mut debugger = Debugger::on(&program);
    let (mut client, frame) = in_square(&mut debugger, &program);
    let page = client.ask("stackTrace", json!({ "threadId": 1, "startFrame": 1, "levels": 5 }));
    assert_eq!(
        (each(&page["stackFrames"], "name"), &page["totalFrames"]),
        (json!(["sum_of_squares", "main"]), &json!(3))
    );

    let listing = json!({ "memoryReference": frame["instructionPointerReference"], "instructionOffset": -2, "instructionCount": 4 });
    let instructions = client.ask("disassemble", listing)["instructions"].take();
    assert_eq!((instructions.as_array().unwrap().len(), &instructions[2]["line"]), (4, &frame["line"]));
    let (stop, next) = client.stop_after("next", json!({ "threadId": 1, "granularity": "instruction" }));
    assert_eq!(
        (&stop["reason"], &next["instructionPointerReference"]),
        (&json!("step"), &instructions[3]["address"])
    );

    for (request, mark) in [("stepOut", "add"), ("next", ""), ("next", "add"), ("stepIn", "square")] {
        let line = if mark.is_empty() { program.line("add") - 1 } else { program.line(mark) };
        assert_eq!(client.stop_after(request, json!({ "threadId": 1 })).1["line"], line, "{request}");
    }
    assert!(client.refusal("scopes", json!({ "frameId": frame["id"] })).contains("has run since"));
}

#[test]
fn values_are_paged_and_changed() {
    let program = host_program();
    let mut debugger = Debugger::on(&program);
    let (mut client, frame) = in_square(&mut debugger, &program);
    let cursor = client.watch(&frame, "cursor");
    assert_eq!(each(&client.children(&cursor), "value"), json!(["3", "4"]));
    assert_eq!(
        client.ask(
            "readMemory",
            json!({ "memoryReference": cursor["memoryReference"], "offset": 4, "count": 3 })
        )["data"],
        "BAAA"
    );
    client.ask("writeMemory", json!({ "memoryReference": cursor["memoryReference"], "data": "CQ==" }));
    assert_eq!(client.event("invalidated")["areas"], json!(["variables"]));
    assert_eq!(client.watch(&frame, "corner")["result"], "{x = 9, y = 4}");
    assert_eq!(
        client.ask("readMemory", json!({ "memoryReference": "0x8", "count": 4 }))["unreadableBytes"],
        4
    );

    // Nothing is mapped just below the program.
    let start = client.watch(&frame, "(char *) ((long) main / 4096 * 4096 - 4096)")["memoryReference"].take();
    let before =
        client.ask("readMemory", json!({ "memoryReference": start, "offset": -5000, "count": 9000 }));
    assert_eq!(before["unreadableBytes"], 5000);
    let data = client.ask("dataBreakpointInfo", json!({ "frameId": frame["id"], "name": "1 + 1" }));
    assert_eq!(data.get("dataId"), Some(&Json::Null));

    let primes = client.watch(&frame, "primes");
    let reference = &primes["variablesReference"];
    assert_eq!(primes["indexedVariables"], 6);
    client.ask("setVariable", json!({ "variablesReference": reference, "name": "[4]", "value": "8 * 2" }));
    let page = json!({ "variablesReference": reference, "filter": "indexed", "start": 3, "count": 2, "format": { "hex": true } });
    assert_eq!(each(&client.ask("variables", page)["variables"], "value"), json!(["0x7", "0x10"]));
    let long = client.watch(&frame, "*(char *)square@1002");
    let rest = named(&client.children(&long), "2 more");
    assert_eq!(each(&client.children(&rest), "name"), json!(["[1000]", "[1001]"]));

    let registers = client.scope(&frame, "Registers");
    let general = named(&client.children(&registers), "general");
    assert!(text(&named(&client.children(&general), "rip")["value"]).contains("<square+"));
    let assignment =
        json!({ "variablesReference": general["variablesReference"], "name": "rcx", "value": "77" });
    client.ask("setVariable", assignment);
    assert_eq!(client.watch(&frame, "$rcx")["result"], "77");

    client.refusal("evaluate", json!({ "frameId": frame["id"], "expression": "n = 2", "context": "hover" }));
    let arguments = client.scope(&frame, "Arguments")["variablesReference"].take();
    assert_eq!(
        client.ask("setVariable", json!({ "variablesReference": arguments, "name": "n", "value": "10" }))["value"],
        "10"
    );
    client.finish();
    assert!(client.output.contains("sum=129\n"), "{}", client.output);
}

#[test]
fn the_console_takes_commands_and_expressions_in_the_editors_frame() {
    let program = host_program();
    let mut debugger = Debugger::on(&program);
    let (mut client, frame) = in_square(&mut debugger, &program);
    let caller = client.frames(&json!(1))[1].take();
    assert_eq!(client.console(&frame, "n"), "1");
    assert_eq!(client.console(&frame, "square(3) + 1"), "10");
    assert_eq!(client.console(&caller, "info args"), "count = 4");
    let completions =
        client.ask("completions", json!({ "frameId": frame["id"], "text": "p resu", "column": 7 }));
    assert_eq!(each(&completions["targets"], "label"), json!(["result"]));
    client.console(&caller, "up");
    assert_eq!(client.console(&caller, "output argc"), "2");
    client.console(&frame, "define twice\noutput 2 * $arg0\nend");
    assert_eq!(client.console(&frame, "twice 4"), "8");
    client.refusal("evaluate", json!({ "expression": "define unfinished", "context": "repl" }));
    assert!(
        client
            .refusal("evaluate", json!({ "expression": "info nonsense", "context": "repl" }))
            .contains("nonsense")
    );
    let completions =
        client.ask("completions", json!({ "text": "next\nbreak sum_o", "line": 2, "column": 12 }));
    assert_eq!(completions["targets"], json!([{ "label": "sum_of_squares", "start": 7, "length": 5 }]));

    // Only the last of a script's stops is shown, and starting afresh does not end the session.
    let (_, frame) =
        client.stop_after("evaluate", json!({ "expression": "tbreak main\nrun\nnext", "context": "repl" }));
    client.event("continued");
    assert_eq!(frame["line"], program.line("main") + 1);
}

#[test]
fn an_endless_command_shows_progress_and_can_be_cancelled() {
    let program = host_program();
    let mut debugger = Debugger::on(&program);
    let (mut client, frame) = in_square(&mut debugger, &program);
    let endless = json!({ "expression": "while 1\nend", "context": "repl" });
    let (first, queued) = (client.send("evaluate", endless.clone()), client.send("evaluate", endless));
    let progress = client.claim(|message| message["body"]["requestId"] == first)["body"]["progressId"].take();
    client.ask("cancel", json!({ "requestId": queued, "progressId": progress }));
    assert_eq!([first, queued].map(|request| text(&client.response(request)["message"])), ["cancelled"; 2]);
    client.claim(|message| message["event"] == "progressEnd" && message["body"]["progressId"] == progress);

    client.console(&frame, "call (long)calloc(100, 1000000)\ngcore\ngcore");
    let mut next_core =
        || client.claim(|message| message["body"]["title"] == "Writing the core")["body"].take();
    let (one, other) = (next_core(), next_core());
    assert_ne!(one["progressId"], other["progressId"]);
    client.claim(|message| {
        message["event"] == "progressUpdate" && message["body"]["progressId"] == other["progressId"]
    });
    assert_eq!(client.finish(), 0);
}

#[test]
fn a_running_program_is_paused_and_ended() {
    let program = host_program();
    let mut debugger = Debugger::on(&program);
    let mut client = launch(&mut debugger, &program, "spin");
    client.ask("configurationDone", json!({}));
    client.claim(|message| message["body"]["category"] == "stdout");
    assert_eq!(each(&client.ask("threads", json!({}))["threads"], "name"), json!(["commands: thread 1"]));
    assert_eq!(
        client.break_on_lines(&program, json!([{ "line": program.line("add") }]))[0]["verified"],
        true
    );
    assert!(client.refusal("next", json!({ "threadId": 1 })).contains("running"));
    assert_eq!(client.stop_after("pause", json!({ "threadId": 1 })).0["reason"], "pause");

    let pid = client.event("process")["systemProcessId"].take();
    client.ask("continue", json!({ "threadId": 1 }));
    client.ask("terminate", json!({}));
    client.event("terminated");
    assert!(!std::fs::exists(format!("/proc/{pid}")).unwrap());
    assert!(client.unclaimed.iter().all(|message| message["event"] != "stopped"));
}

#[test]
fn a_signal_is_an_exception_and_its_core_opens() {
    let program = host_program();
    let mut debugger = Debugger::on(&program);
    let mut client = launch(&mut debugger, &program, "signal");
    let (stop, frame) = client.stop_after("configurationDone", json!({}));
    assert_eq!(stop["reason"], "exception");
    assert_eq!(client.ask("exceptionInfo", json!({ "threadId": 1 }))["exceptionId"], "SIGUSR1");
    client.console(&frame, "gcore 'a core'");
    assert_eq!(client.finish(), 128 + 10);

    let configuration = json!({ "program": program.path, "coreFile": debugger.directory().join("a core") });
    let mut debugger_of_core = Debugger::on(&program);
    let mut client = Client::open(&mut debugger_of_core, "attach", configuration);
    let (stop, _) = client.stop_after("configurationDone", json!({}));
    let main = named(&client.frames(&stop["threadId"]), "main");
    assert!(text(&client.watch(&main, "mode")["result"]).ends_with("\"signal\""));
    assert!(client.refusal("continue", json!({ "threadId": 1 })).contains("core"));
    client.ask("disconnect", json!({}));
}
