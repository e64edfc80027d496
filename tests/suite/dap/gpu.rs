//! Waves and work-items as an editor sees them.

use std::fs;

use expect_test::expect;
use regex::Regex;
use serde_json::{Value as Json, json};

use super::{Client, each, named, text};
use crate::support::debugger::{Debugger, WAVEBREAK};
use crate::support::gpu::Gpu;
use crate::support::program::Program;

/// The names of the threads that are not the host's.
fn gpu_threads(client: &mut Client) -> Vec<Json> {
    let threads = client.ask("threads", json!({}))["threads"].take();
    threads
        .as_array()
        .unwrap()
        .iter()
        .filter(|thread| !text(&thread["name"]).contains(": thread "))
        .cloned()
        .collect()
}

#[test]
fn hundreds_of_waves_are_a_few_threads() {
    let gpu = Gpu::kind("gfx90a").with(&["--cus", "32"]);
    let program = gpu.build("crowd.hip", "-O0");
    let mut debugger = Debugger::on_gpu(&gpu, &program);
    let mut client = Client::open(&mut debugger, "launch", json!({ "args": ["512"] }));
    let set = client.break_on_lines(&program, json!([{ "line": program.line("second_wave") }]));
    assert_eq!((&set[0]["verified"], &set[0]["line"]), (&json!(true), &json!(program.line("second_wave"))));
    let (_, frame) = client.stop_after("configurationDone", json!({}));
    client.stop_after(
        "evaluate",
        json!({ "frameId": frame["id"], "expression": "work-item 200", "context": "repl" }),
    );

    let threads = gpu_threads(&mut client);
    let names: String = threads.iter().map(|thread| text(&thread["name"]) + "\n").collect();
    expect![[r#"
        crowd: work-item (1,0,0)[72,0,0]
        crowd: HUNDREDS waves at breakpoint in crowd at crowd.hip:12
        crowd: HUNDREDS waves at barrier in crowd at crowd.hip:14
    "#]]
    .assert_eq(&Regex::new(r"\d{3} waves").unwrap().replace_all(&names, "HUNDREDS waves"));
    let waiting = threads.iter().find(|thread| text(&thread["name"]).contains("barrier")).unwrap();
    assert_eq!(named(&client.frames(&waiting["id"]), "crowd")["line"], program.line("barrier"));

    let frame = client.frames(&threads[0]["id"])[0].take();
    let coordinates = client.scope(&frame, "Work-item");
    assert_eq!(named(&client.children(&coordinates), "threadIdx")["value"], "{x = 72, y = 0, z = 0}");
    let tile = client.watch(&frame, "tile[72]")["memoryReference"].take();
    assert_eq!(
        client.ask("readMemory", json!({ "memoryReference": tile, "count": 3 }))["data"],
        "SBAA",
        "{tile}"
    );
    let view = client.console(&frame, "multi-watch half");
    assert!(view.contains("65536 work-items of crowd") && view.contains("200  100  100.5"), "{view}");
}

#[test]
fn a_kernel_is_caught_logged_watched_and_changed() {
    let gpu = Gpu::any();
    let program = gpu.build("saxpy.hip", "-O0");
    let mut debugger = Debugger::on_gpu(&gpu, &program);
    let mut client = Client::open(&mut debugger, "launch", json!({}));
    client.ask("setExceptionBreakpoints", json!({ "filters": ["launch"] }));
    let logging =
        json!({ "line": program.line("call"), "condition": "i / 2 == 35", "logMessage": "x is {x[i]}" });
    client.break_on_lines(
        &program,
        json!([logging, { "line": program.line("store"), "condition": "i == 70" }]),
    );
    assert_eq!(client.stop_after("configurationDone", json!({})).1["name"], "saxpy");
    client.ask("setExceptionBreakpoints", json!({ "filters": [] }));
    let (stop, frame) = client.stop_after("continue", json!({ "threadId": 1 }));
    assert!(client.output.contains("x is 70\nx is 71\n"), "{}", client.output);

    let registers = client.scope(&frame, "Registers");
    let vector = named(&client.children(&registers), "vector");
    let first = named(&client.children(&vector), "v0");
    assert_eq!(each(&client.children(&first), "name").as_array().unwrap().len(), first["indexedVariables"]);
    let listing = json!({ "memoryReference": frame["instructionPointerReference"], "instructionCount": 30 });
    assert!(
        each(&client.ask("disassemble", listing)["instructions"], "instruction")
            .to_string()
            .contains("flat_store")
    );

    let locals = client.scope(&frame, "Locals")["variablesReference"].take();
    client.ask("setVariable", json!({ "variablesReference": locals, "name": "sum", "value": "-1" }));
    let data = client.ask("dataBreakpointInfo", json!({ "frameId": frame["id"], "name": "y[i]" }));
    client.ask(
        "setDataBreakpoints",
        json!({ "breakpoints": [{ "dataId": data["dataId"], "accessType": "write" }] }),
    );
    let (hit, _) = client.stop_after("continue", json!({ "threadId": stop["threadId"] }));
    assert!(text(&hit["text"]).ends_with("Old value = 1\nNew value = -1"), "{hit}");
    client.ask("setDataBreakpoints", json!({ "breakpoints": [] }));
    assert_eq!(client.finish(), 0);
    assert!(client.output.contains("wrong=1\n"), "{}", client.output);
}

#[test]
fn a_hung_job_is_attached_to_and_left_running() {
    let gpu = Gpu::any();
    let (program, directory) = (gpu.build("job.hip", "-O0"), tempfile::tempdir().unwrap());
    // The job and the adapter share one GPU.
    let script =
        r#""$0" hang >output & echo $! >pid; until [ -s output ]; do sleep 0.05; done; "$@"; touch go; wait"#;
    let mut command = gpu.command("sh");
    command.current_dir(directory.path()).args(["-c", script]).arg(&program.path).args([WAVEBREAK, "-nx"]);
    let mut client = Client::of(&mut command);
    client.ask("initialize", json!({}));
    let read = |name| fs::read_to_string(directory.path().join(name)).unwrap();
    client.ask("attach", json!({ "processId": read("pid").trim() }));
    client.event("initialized");
    assert_eq!(client.event("process")["name"], json!(program.path));
    client.ask("configurationDone", json!({}));
    assert_eq!(client.stop_after("pause", json!({ "threadId": 1 })).0["reason"], "pause");
    let group = gpu_threads(&mut client).pop().unwrap();
    assert_eq!(named(&client.frames(&group["id"]), "hang")["line"], program.line("hang"));

    client.break_on_lines(&program, json!([{ "line": program.line("poll"), "logMessage": "polling" }]));
    client.ask("continue", json!({ "threadId": 1 }));
    client.claim(|message| message["body"]["output"] == "polling\n");
    client.ask("disconnect", json!({}));
    assert!(client.peer.hang_up().success());
    assert_eq!(read("output"), "ready\n0 wrong\n");
}

#[test]
fn a_kernel_that_was_built_from_a_string_has_its_source_served() {
    let program = Program::build("gcc", "opencl/kernels.c", &["-g", "-lOpenCL"]);
    let mut debugger = Debugger::on_gpu(&Gpu::any(), &program);
    let mut client = Client::open(&mut debugger, "launch", json!({ "args": "reverse" }));
    client.ask("setFunctionBreakpoints", json!({ "breakpoints": [{ "name": "reverse" }] }));
    let (_, frame) = client.stop_after("configurationDone", json!({}));
    client.claim(|message| message["body"]["breakpoint"]["verified"] == true);
    let (source, line) = (&frame["source"], frame["line"].as_u64().unwrap());
    let content =
        text(&client.ask("source", json!({ "sourceReference": source["sourceReference"] }))["content"]);
    assert!(content.lines().nth(line as usize - 1).unwrap().contains("get_global_id(0)"), "{content}");

    client.ask("setFunctionBreakpoints", json!({ "breakpoints": [] }));
    client.ask("setBreakpoints", json!({ "source": source, "breakpoints": [{ "line": line + 1 }] }));
    assert_eq!(client.stop_after("continue", json!({ "threadId": 1 })).1["line"], line + 1);
}
