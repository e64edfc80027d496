//! `--batch --json`.

use serde_json::Value;

use crate::command::host_program;
use crate::support::debugger::Debugger;

#[test]
fn each_command_is_one_object_whatever_the_program_prints() {
    let program = host_program();
    let commands =
        ["tbreak square", "run", "print n", "print nothing", "backtrace", "shell echo hi", "continue"];
    let mut debugger = Debugger::on(&program).flags(["--batch", "--json"]);
    let output =
        debugger.command().args(commands.iter().flat_map(|command| ["-ex", command])).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    let records: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();

    assert_eq!(records.iter().map(|record| &record["command"]).collect::<Vec<_>>(), commands);
    let last_event = |record: &Value| record["events"].as_array().unwrap().last().unwrap().clone();
    assert_eq!(last_event(&records[1])["stopped"]["frame"]["source"]["line"], program.line("square"));
    assert_eq!(records[2]["replies"][0]["evaluate"]["number"], 1.0);
    assert_eq!(records[2]["text"], "$1 = 1\n");
    assert_eq!(records[3]["ok"], false);
    assert_eq!(records[3]["error"], "No symbol \"nothing\" in current context.");
    assert_eq!(records[4]["replies"][0]["backtrace"]["frames"][2]["function"], "main");
    assert_eq!(records[5]["text"], "hi\n");
    assert_eq!(last_event(&records[6])["exited"]["exit"]["code"], 0);
    assert!(output.stderr.ends_with(b"sum=30\n"));
}
