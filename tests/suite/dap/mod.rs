//! The Debug Adapter Protocol: on the host, on a GPU, under bad input, and with real editors.

mod bad_input;
mod editors;
mod gpu;
mod host;
mod options;

use std::io::BufRead;
use std::process::Command;

use serde_json::{Value as Json, json};

use crate::command::host_program;
use crate::support::debugger::Debugger;
use crate::support::peer::Peer;
use crate::support::program::Program;

/// Anything but a well-formed message fails the test.
fn read_message(output: &mut dyn BufRead) -> Option<String> {
    let header = output.lines().next()?.ok()?;
    let mut body =
        vec![0; 2 + header.strip_prefix("Content-Length: ").expect(&header).parse::<usize>().unwrap()];
    output.read_exact(&mut body).unwrap();
    Some(str::from_utf8(&body).unwrap().strip_prefix("\r\n").unwrap().into())
}

struct Client {
    peer: Peer,
    sent: u64,
    received: u64,
    /// What has arrived, and has not been asked for.
    unclaimed: Vec<Json>,
    /// The text of all output events.
    output: String,
}

impl Client {
    fn start(debugger: &mut Debugger) -> Client {
        Client::of(debugger.command())
    }

    fn of(command: &mut Command) -> Client {
        let peer = Peer::start(command.arg("--interpreter=dap"), read_message);
        Client { peer, sent: 0, received: 0, unclaimed: Vec::new(), output: String::new() }
    }

    /// Up to where an editor sets its breakpoints. `request` is `launch` or `attach`.
    #[track_caller]
    fn open(debugger: &mut Debugger, request: &str, configuration: Json) -> Client {
        let abilities = json!({ "supportsProgressReporting": true, "supportsInvalidatedEvent": true });
        Client::open_with(abilities, debugger, request, configuration)
    }

    #[track_caller]
    fn open_with(abilities: Json, debugger: &mut Debugger, request: &str, configuration: Json) -> Client {
        let mut client = Client::start(debugger);
        client.ask("initialize", abilities);
        client.ask(request, configuration);
        client.event("initialized");
        client
    }

    fn send(&mut self, command: &str, arguments: Json) -> u64 {
        self.sent += 1;
        self.send_body(
            &json!({ "seq": self.sent, "type": "request", "command": command, "arguments": arguments })
                .to_string(),
        );
        self.sent
    }

    fn send_body(&mut self, body: &str) {
        self.peer.send(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes());
    }

    #[track_caller]
    fn claim(&mut self, is_wanted: impl Fn(&Json) -> bool) -> Json {
        loop {
            if let Some(index) = self.unclaimed.iter().position(&is_wanted) {
                return self.unclaimed.remove(index);
            }
            let message: Json = self.peer.receive().parse().unwrap();
            self.received += 1;
            assert_eq!(message["seq"], self.received);
            self.output += message["body"]["output"].as_str().unwrap_or_default();
            self.unclaimed.push(message);
        }
    }

    #[track_caller]
    fn response(&mut self, request: u64) -> Json {
        self.claim(|message| message["request_seq"] == request)
    }

    /// The body of the oldest event of this name.
    #[track_caller]
    fn event(&mut self, name: &str) -> Json {
        self.claim(|message| message["event"] == name)["body"].take()
    }

    /// The body of the response, which must be a success.
    #[track_caller]
    fn ask(&mut self, command: &str, arguments: Json) -> Json {
        let request = self.send(command, arguments);
        let mut response = self.response(request);
        assert_eq!(response["success"], true, "{}", self.peer.history);
        response["body"].take()
    }

    /// The message of the response, which must be a failure.
    #[track_caller]
    fn refusal(&mut self, command: &str, arguments: Json) -> String {
        let request = self.send(command, arguments);
        let response = self.response(request);
        assert_eq!(response["success"], false, "{}", self.peer.history);
        assert_eq!(response["body"]["error"]["format"], response["message"]);
        text(&response["message"])
    }

    /// Gives the stop that a request leads to, and its innermost frame.
    #[track_caller]
    fn stop_after(&mut self, command: &str, arguments: Json) -> (Json, Json) {
        self.ask(command, arguments);
        let stop = self.claim(|message| message["event"] == "stopped" || message["event"] == "terminated");
        assert_eq!(stop["event"], "stopped", "{}", self.peer.history);
        (stop["body"].clone(), self.frames(&stop["body"]["threadId"])[0].take())
    }

    #[track_caller]
    fn frames(&mut self, thread: &Json) -> Json {
        self.ask("stackTrace", json!({ "threadId": thread }))["stackFrames"].take()
    }

    #[track_caller]
    fn break_on_lines(&mut self, program: &Program, breakpoints: Json) -> Json {
        self.ask(
            "setBreakpoints",
            json!({ "source": { "path": program.source }, "breakpoints": breakpoints }),
        )["breakpoints"]
            .take()
    }

    #[track_caller]
    fn scope(&mut self, frame: &Json, name: &str) -> Json {
        named(&self.ask("scopes", json!({ "frameId": frame["id"] }))["scopes"], name)
    }

    #[track_caller]
    fn children(&mut self, parent: &Json) -> Json {
        self.ask("variables", json!({ "variablesReference": parent["variablesReference"] }))["variables"]
            .take()
    }

    #[track_caller]
    fn watch(&mut self, frame: &Json, expression: &str) -> Json {
        self.ask("evaluate", json!({ "frameId": frame["id"], "expression": expression, "context": "watch" }))
    }

    #[track_caller]
    fn console(&mut self, frame: &Json, line: &str) -> String {
        text(
            &self.ask("evaluate", json!({ "frameId": frame["id"], "expression": line, "context": "repl" }))["result"],
        )
    }

    /// Lets the program run to its end, and gives its exit status.
    #[track_caller]
    fn finish(&mut self) -> Json {
        self.ask("continue", json!({ "threadId": 1 }));
        self.event("terminated");
        self.event("exited")["exitCode"].take()
    }
}

#[track_caller]
fn text(json: &Json) -> String {
    json.as_str().unwrap_or_else(|| panic!("{json} is no string")).into()
}

#[track_caller]
fn named(list: &Json, name: &str) -> Json {
    let found = list.as_array().unwrap().iter().find(|item| item["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {list}")).clone()
}

/// One field of each item.
#[track_caller]
fn each(list: &Json, field: &str) -> Json {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}
