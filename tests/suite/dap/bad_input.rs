//! Messages that are malformed, too large or out of order.

use expect_test::expect;
use serde_json::json;

use super::{Client, host_program, text};
use crate::support::debugger::Debugger;

#[test]
fn requests_out_of_order_are_refused() {
    let program = host_program();
    let mut debugger = Debugger::on(&program);
    let mut client = Client::start(&mut debugger);
    let launch = json!({ "program": program.path });
    let mut answers = String::new();
    for (command, arguments) in [
        ("launch", launch.clone()),
        ("initialize", json!({ "linesStartAt1": "yes" })),
        ("initialize", json!({})),
        ("initialize", json!({})),
        ("configurationDone", json!({})),
        ("launch", json!({ "program": "/nowhere" })),
        ("launch", json!({ "cwd": "/nowhere" })),
        ("launch", json!({ "args": 3 })),
        ("launch", json!({ "sim": "gfx1" })),
        ("attach", json!({})),
        ("attach", json!({ "pid": "1; shell" })),
        ("launch", launch.clone()),
        ("launch", launch),
        ("continue", json!({ "threadId": 1 })),
        ("stackTrace", json!({ "threadId": 1 })),
        ("stackTrace", json!({})),
        ("variables", json!({ "variablesReference": 7 })),
        ("readMemory", json!({ "memoryReference": "main()", "count": 1 })),
        ("readMemory", json!({ "memoryReference": "0x0", "count": u64::MAX })),
        (
            "disassemble",
            json!({ "memoryReference": "0x0", "instructionOffset": i64::MIN, "instructionCount": 1 }),
        ),
        ("stepBack", json!({})),
        ("configurationDone", json!({})),
        ("configurationDone", json!({})),
    ] {
        let request = client.send(command, arguments);
        answers +=
            &format!("{command}: {}\n", client.response(request)["message"].as_str().unwrap_or("done"));
    }
    expect![[r#"
        launch: "initialize" must come before "launch".
        initialize: The request's arguments are wrong: invalid type: string "yes", expected a boolean
        initialize: done
        initialize: The session has been initialized already.
        configurationDone: "launch" or "attach" must come before "configurationDone".
        launch: /nowhere: No such file or directory.
        launch: The "cwd" /nowhere is not a directory.
        launch: The request's arguments are wrong: "args" must be a list of strings, or one string for a shell to read
        launch: cannot simulate "gfx1"; choose one of gfx90a, gfx942, gfx1100
        attach: The configuration needs either a "pid" or a "coreFile".
        attach: The "pid" "1; shell" is not a number.
        launch: done
        launch: A program is being debugged already; start another session.
        continue: "configurationDone" must come before "continue".
        stackTrace: Invalid thread id: 1
        stackTrace: The request's arguments are wrong: missing field `threadId`
        variables: The reference 7 is unknown, or the program has run since it was given.
        readMemory: "main()" is not an address.
        readMemory: 18446744073709551615 bytes are too many at once; the limit is 16777216.
        disassemble: The limit is 100000 instructions.
        stepBack: wavebreak has no request "stepBack".
        configurationDone: done
        configurationDone: The configuration is done already.
    "#]].assert_eq(&answers);
    assert_eq!(client.event("exited")["exitCode"], 0);
}

#[test]
fn a_broken_message_costs_no_other() {
    let program = host_program();
    let mut debugger = Debugger::on(&program);
    let mut client = Client::open(&mut debugger, "launch", json!({ "stopOnEntry": true }));
    let (_, frame) = client.stop_after("configurationDone", json!({}));
    let framed = |body: &str| format!("Content-Length: {}\r\n\r\n{body}", body.len());
    let huge = json!({ "command": "evaluate", "arguments": "x".repeat(17 << 20), "seq": 900 });
    let mut answers = String::new();
    for bytes in [
        framed("{\"seq\":"),
        framed(""),
        framed("[]"),
        framed(&"[".repeat(100_000)),
        framed(r#"{"seq":901,"type":"event"}"#),
        framed(&huge.to_string()),
        "Content-Length: 99999999999\r\n\r\n{\"seq\":902}".into(),
        "Content-Length: 5\r\n\r\n{\"seq\":903,\"type\":\"request\"}".into(),
        "Content-Length: -1\r\n\r\n{}".into(),
        format!("{}\r\n\r\n{}", "junk".repeat(1 << 18), "\0".repeat(5000)),
    ] {
        client.peer.send(bytes.as_bytes());
        assert_eq!(client.watch(&frame, "argc")["result"], "1");
        for response in client.unclaimed.extract_if(.., |message| message["success"] == false) {
            answers += &format!("{}: {}\n", response["request_seq"], text(&response["message"]));
        }
    }
    expect![[r#"
        0: The message is not JSON: EOF while parsing a value at line 1 column 7.
        0: The message is not JSON: EOF while parsing a value at line 1 column 0.
        0: A message must have a number "seq", the "type" "request", and a "command".
        0: The message is not JSON: recursion limit exceeded at line 1 column 128.
        901: A message must have a number "seq", the "type" "request", and a "command".
        900: The message has 17825839 bytes; the limit is 16777216.
        902: The message has 99999999999 bytes; the limit is 16777216.
        0: The message is not JSON: EOF while parsing a string at line 1 column 5.
        0: The message has no valid Content-Length.
        0: The message has no valid Content-Length.
    "#]]
    .assert_eq(&answers);
    assert_eq!(client.finish(), 0);
    client.peer.send(b"Content-Length: 50\r\n\r\n{");
    assert!(client.peer.hang_up().success());
}
