//! What the specification lets an editor choose, and the common ones leave alone.

use serde_json::{Value as Json, json};

use super::{Client, each, host_program, text};
use crate::support::debugger::Debugger;

#[test]
fn lines_paths_and_values_come_as_the_editor_wants_them() {
    let program = host_program();
    let mut debugger = Debugger::on(&program);
    let abilities = json!({
        "linesStartAt1": false, "columnsStartAt1": false, "pathFormat": "uri",
        "supportsMemoryEvent": true, "supportsVariableType": false, "supportsMemoryReferences": false,
    });
    let link = debugger.directory().join("a #link");
    std::os::unix::fs::symlink(program.source.parent().unwrap(), link).unwrap();
    let source =
        json!({ "path": format!("file://{}/a%20%23link/commands.c", debugger.directory().display()) });
    let mut client = Client::open_with(abilities, &mut debugger, "launch", json!({}));
    let line = program.line("square") - 1;
    let set = client.ask("setBreakpoints", json!({ "source": source, "lines": [line] }));
    assert_eq!(each(&set["breakpoints"], "line"), json!([line]));
    assert!(client.refusal("setBreakpoints", json!({ "source": { "path": "/a.c" } })).contains("URI"));

    let (_, frame) = client.stop_after("configurationDone", json!({}));
    assert_eq!((&frame["line"], &frame["column"]), (&json!(line), &json!(0)));
    assert!(text(&frame["source"]["path"]).starts_with("file:///"));
    let content = client.ask("source", json!({ "source": frame["source"], "sourceReference": 0 }));
    assert_eq!(content["content"], std::fs::read_to_string(&program.source).unwrap());
    assert_eq!(client.watch(&frame, "n"), json!({ "result": "1", "variablesReference": 0 }));
    let set = client.ask("setFunctionBreakpoints", json!({ "breakpoints": [{ "name": "main" }] }));
    assert_eq!(set["breakpoints"][0]["source"], frame["source"]);

    let registers = client.scope(&frame, "Registers");
    let page = json!({ "variablesReference": registers["variablesReference"], "start": 1, "count": 1 });
    let second = client.children(&registers)[1]["name"].take();
    assert_eq!(each(&client.ask("variables", page)["variables"], "name"), json!([second]));

    let assignment = json!({ "frameId": frame["id"], "expression": "corner.y", "value": "n + 15", "format": { "hex": true } });
    assert_eq!(client.ask("setExpression", assignment)["value"], "0x10");
    let changed = client.event("memory");
    assert_eq!(client.ask("readMemory", changed)["data"], "EAAAAA==");
    let modules = client.ask("modules", json!({ "moduleCount": 1 }));
    assert_eq!(each(&modules["modules"], "name"), json!(["commands"]));
    assert!(modules["totalModules"].as_u64() > Some(1));

    let mut caller_as = |format: Json| {
        let page = json!({ "threadId": 1, "startFrame": 1, "levels": 1, "format": format });
        text(&client.ask("stackTrace", page)["stackFrames"][0]["name"])
    };
    assert_eq!(caller_as(json!({ "parameters": true, "hex": true })), "sum_of_squares(count = 0x4)");
    assert_eq!(
        caller_as(
            json!({ "parameters": true, "parameterTypes": true, "parameterValues": false, "line": true, "module": true })
        ),
        format!("sum_of_squares(int count) at line {} in commands", program.line("add"))
    );
}

#[test]
fn without_debugging_nothing_stops_the_program() {
    let program = host_program();
    let mut debugger = Debugger::on(&program);
    let configuration = json!({ "args": ["signal"], "noDebug": true, "stopOnEntry": true });
    let mut client = Client::open(&mut debugger, "launch", configuration);
    let set = client.break_on_lines(&program, json!([{ "line": program.line("main") }]));
    assert_eq!(set[0]["verified"], false);
    client.ask("configurationDone", json!({}));
    let end = client.claim(|message| message["event"] == "stopped" || message["event"] == "exited");
    assert_eq!(end["body"], json!({ "exitCode": 128 + 10 }));
}

#[test]
fn a_message_is_logged_only_at_its_hit_count() {
    let program = host_program();
    let mut debugger = Debugger::on(&program);
    let mut client =
        Client::open(&mut debugger, "launch", json!({ "commands": ["set scheduler-locking on"] }));
    let warning = client.claim(|message| message["body"]["output"].to_string().contains("warning: "));
    assert_eq!(warning["body"]["category"], "console");
    let logging = json!({ "line": program.line("square"), "logMessage": "n is {n}", "hitCondition": "== 2" });
    client.break_on_lines(&program, json!([logging]));
    client.ask("configurationDone", json!({}));
    client.event("terminated");
    assert_eq!(client.output.lines().filter(|line| line.starts_with("n is")).collect::<Vec<_>>(), ["n is 2"]);
}

#[test]
fn memory_is_written_whole_unless_a_part_will_do() {
    let program = host_program();
    let mut debugger = Debugger::on(&program);
    let mut client = Client::open(&mut debugger, "launch", json!({ "stopOnEntry": true }));
    let (_, frame) = client.stop_after("configurationDone", json!({}));
    // Four private pages; the second becomes a shared one that can only be read, and the last goes.
    client.console(
        &frame,
        "set $pages = (long) mmap(0, 4 * 4096, 3, 0x22, -1, 0)
         call (long) mmap($pages + 4096, 4096, 1, 0x31, -1, 0)
         call (int) munmap($pages + 3 * 4096, 4096)",
    );
    let pages = client.watch(&frame, "(char *) $pages")["memoryReference"].take();
    for offset in [4096 - 2, 3 * 4096 - 2] {
        let read = json!({ "memoryReference": pages, "offset": offset, "count": 2 });
        let mut write = json!({ "memoryReference": pages, "offset": offset, "data": "AQIDBA==" });
        assert!(client.refusal("writeMemory", write.clone()).starts_with("Cannot access memory"));
        assert_eq!(client.ask("readMemory", read.clone())["data"], "AAA=");
        write["allowPartial"] = true.into();
        assert_eq!(client.ask("writeMemory", write), json!({ "offset": offset, "bytesWritten": 2 }));
        assert_eq!(client.ask("readMemory", read)["data"], "AQI=");
    }
}
