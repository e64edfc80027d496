//! Reads requests, and answers each exactly once.

use std::io::{BufReader, Read};
use std::sync::Arc;
use std::thread;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value as Json, json};
use wavebreak_api::{Event, Failure};
use wavebreak_engine::Engine;

use super::breakpoints::{self, Breakpoints};
use super::cancellation::{Cancel, Cancellation, end_progress, start_progress};
use super::client::Client;
use super::console::{self, DebugConsole};
use super::handles::Handles;
use super::launch::{self, Stage, Start};
use super::simulated::Relay;
use super::sources::{self, Sources};
use super::wire::{Heading, Malformed, Reader, Writer};
use super::{frames, memory, running, threads, variables};
use crate::command::{Interpreter, Startup};
use crate::protocol::{Diversion, Mailbox, Report, Session, Sink, Source, reserve_standard_streams};
use crate::text::Text;

const LARGEST_REQUEST: u64 = 16 << 20;

pub enum Input {
    Request(Request),
    Malformed(Malformed),
    End,
    /// The adapter on a simulated GPU has ended, perhaps without answering this request.
    RelayEnded(Option<Heading>),
}

pub struct Request {
    pub heading: Heading,
    pub arguments: Json,
}

pub type Work = Box<dyn FnOnce(&mut Interpreter) -> Result<()> + Send>;

pub enum Answer {
    Now(Json),
    /// When the interpreter has done this work or, unless it opens the program, has resumed that.
    Later(Errand, Work),
    /// Another adapter takes over, on a simulated GPU of this architecture.
    Simulated(Option<String>),
}

pub enum Errand {
    Open(Start),
    Move,
    /// A console command. What it prints is its result.
    Command(String),
}

impl From<Json> for Answer {
    fn from(body: Json) -> Answer {
        Answer::Now(body)
    }
}

impl From<()> for Answer {
    fn from((): ()) -> Answer {
        Answer::Now(json!({}))
    }
}

/// The request whose work is under way, while it has had no response.
struct Unanswered {
    heading: Heading,
    errand: Errand,
    printed: String,
}

pub struct Adapter {
    pub session: Session<Input>,
    pub writer: Writer,
    pub client: Client,
    pub stage: Stage,
    /// `noDebug`: nothing but a pause stops the program.
    pub only_runs: bool,
    /// From our own command line, until a program is opened.
    pub startup: Option<Startup>,
    pub breakpoints: Breakpoints,
    pub console: DebugConsole,
    pub handles: Handles,
    pub sources: Sources,
    /// Events that follow the response to the request being served.
    pub afterwards: Vec<(&'static str, Json)>,
    pub exit_status: Option<u8>,
    pub cancellation: Cancellation,
    relay: Option<Relay>,
    unanswered: Option<Unanswered>,
}

/// Returns the exit status.
pub fn run(engine: Engine, startup: &Startup) -> Result<u8> {
    let (input, outlet) = reserve_standard_streams()?;
    let writer = Writer::new(outlet);
    let _diversion = Diversion::to(output_events(writer.clone()))?;
    let adapter = Adapter::new(engine, writer, startup)?;
    adapter.session.interrupter.clone().heed_sigint()?;
    adapter.serve_all(input)
}

fn output_events(writer: Writer) -> Sink {
    Arc::new(move |source, text| match source {
        Source::Program => writer.output("stdout", text),
        Source::Library => writer.output("console", text),
    })
}

fn read_requests(input: impl Read, mailbox: &Mailbox<Input>, cancellation: &Cancellation) {
    for message in Reader::new(BufReader::new(input), LARGEST_REQUEST) {
        let request = message.and_then(as_request);
        if let Some(request) = request.as_ref().ok().filter(|request| request.heading.command == "cancel")
            && let Ok(cancel) = Cancel::deserialize(&request.arguments)
        {
            cancellation.cancel(&cancel);
        }
        mailbox.deliver(request.map_or_else(Input::Malformed, Input::Request));
    }
    mailbox.deliver(Input::End);
}

fn as_request(mut message: Json) -> Result<Request, Malformed> {
    let seq = message["seq"].as_i64();
    let heading =
        Heading { seq: seq.unwrap_or(0), command: message["command"].as_str().unwrap_or_default().into() };
    if message["type"] != "request" || seq.is_none() || heading.command.is_empty() {
        let reason =
            "A message must have a number \"seq\", the \"type\" \"request\", and a \"command\".".into();
        return Err(Malformed { heading, reason });
    }
    let arguments = Some(message["arguments"].take()).filter(|arguments| !arguments.is_null());
    Ok(Request { heading, arguments: arguments.unwrap_or_else(|| json!({})) })
}

/// The way out never waits for a job.
fn overtakes(input: &Input, is_running: bool) -> bool {
    match input {
        Input::Request(request) => {
            is_running || ["disconnect", "terminate"].contains(&&*request.heading.command)
        }
        _ => true,
    }
}

impl Adapter {
    pub fn new(engine: Engine, writer: Writer, startup: &Startup) -> Result<Adapter> {
        let session = Session::new(engine.clone(), output_events(writer.clone()))?;
        let cancellation = Cancellation::new(engine, session.interrupter.clone());
        Ok(Adapter {
            session,
            writer,
            client: Client::default(),
            stage: Stage::Created,
            only_runs: false,
            startup: Some(Startup { banner: false, ..startup.clone() }),
            breakpoints: Breakpoints::default(),
            console: DebugConsole::default(),
            handles: Handles::default(),
            sources: Sources::default(),
            afterwards: Vec::new(),
            exit_status: None,
            cancellation,
            relay: None,
            unanswered: None,
        })
    }

    /// Returns the exit status.
    pub fn serve_all(mut self, input: impl Read + Send + 'static) -> Result<u8> {
        let (mailbox, cancellation) = (self.session.mailbox.clone(), self.cancellation.clone());
        thread::Builder::new()
            .name("input".into())
            .spawn(move || read_requests(input, &mailbox, &cancellation))?;
        loop {
            let report = self.session.next(overtakes);
            self.handle(report);
            if let Some(status) = self.exit_status {
                return Ok(status);
            }
        }
    }

    fn dispatch(&mut self, Request { heading, arguments }: &Request) -> Result<Answer> {
        self.stage.admit(&heading.command)?;
        match heading.command.as_str() {
            "attach" => self.serve(arguments, launch::attach),
            "cancel" => self.serve(arguments, Adapter::acknowledge_cancel),
            "completions" => self.serve(arguments, console::complete),
            "configurationDone" => self.serve(arguments, |adapter, IgnoredAny| launch::start(adapter)),
            "continue" => self.serve(arguments, |adapter, IgnoredAny| running::resume(adapter)),
            "dataBreakpointInfo" => self.serve(arguments, breakpoints::describe_data),
            "disassemble" => self.serve(arguments, memory::disassemble),
            "disconnect" => self.serve(arguments, launch::disconnect),
            "evaluate" => self.serve(arguments, console::evaluate),
            "exceptionInfo" => {
                self.serve(arguments, |adapter, IgnoredAny| running::describe_exception(adapter))
            }
            "initialize" => launch::initialize(self, arguments).map(Answer::Now),
            "launch" => self.serve(arguments, launch::launch),
            "modules" => self.serve(arguments, sources::list_modules),
            "next" => self.serve(arguments, running::step_over),
            "pause" => self.serve(arguments, |adapter, IgnoredAny| running::pause(adapter)),
            "readMemory" => self.serve(arguments, memory::read),
            "scopes" => self.serve(arguments, variables::list_scopes),
            "setBreakpoints" => self.serve(arguments, breakpoints::set_on_lines),
            "setDataBreakpoints" => self.serve(arguments, breakpoints::set_on_data),
            "setExceptionBreakpoints" => self.serve(arguments, breakpoints::set_on_events),
            "setExpression" => self.serve(arguments, variables::set_expression),
            "setFunctionBreakpoints" => self.serve(arguments, breakpoints::set_on_functions),
            "setInstructionBreakpoints" => self.serve(arguments, breakpoints::set_on_instructions),
            "setVariable" => self.serve(arguments, variables::set_variable),
            "source" => self.serve(arguments, sources::read),
            "stackTrace" => self.serve(arguments, frames::list),
            "stepIn" => self.serve(arguments, running::step_in),
            "stepOut" => self.serve(arguments, running::step_out),
            "terminate" => self.serve(arguments, |adapter, IgnoredAny| launch::terminate(adapter)),
            "threads" => self.serve(arguments, |adapter, IgnoredAny| threads::list(adapter)),
            "variables" => self.serve(arguments, variables::list),
            "writeMemory" => self.serve(arguments, memory::write),
            unknown => bail!("wavebreak has no request \"{unknown}\"."),
        }
    }

    fn serve<Arguments: DeserializeOwned, Reply: Into<Answer>>(
        &mut self,
        arguments: &Json,
        handler: fn(&mut Adapter, Arguments) -> Result<Reply>,
    ) -> Result<Answer> {
        handler(self, Arguments::deserialize(arguments).context("The request's arguments are wrong")?)
            .map(Into::into)
    }

    /// It took effect when it was read.
    fn acknowledge_cancel(&mut self, cancel: Cancel) -> Result<()> {
        self.cancellation.forget(&cancel);
        Ok(())
    }

    pub fn report_consequences(&mut self) {
        while let Some(report) = self.session.consequence() {
            self.handle(report);
        }
    }

    fn handle(&mut self, report: Report<Input>) {
        match report {
            Report::Input(input) => self.take(input),
            Report::Printed(text) => self.print(&text),
            Report::Event(Event::Running { .. }) => self.resumed(),
            Report::Event(Event::BreakpointChanged(breakpoint)) => self.announce_breakpoint(&breakpoint),
            Report::Event(Event::BreakpointDeleted(id)) => self.announce_deletion(id),
            Report::Event(event) => self.announce(&event),
            Report::Passed(_) => {}
            Report::Halted(halt) => self.announce_halt(halt),
            Report::LineWanted { .. } => {
                self.writer.output("console", "Enter all of a block at once, with its \"end\".\n")
            }
            Report::Finished(result) => self.finished(result),
            Report::Quit(_) => {
                self.finished(Ok(()));
                self.writer.event("terminated", json!({}));
            }
        }
    }

    fn take(&mut self, input: Input) {
        match (input, &mut self.relay) {
            (Input::Request(request), Some(relay)) => relay.forward(&request),
            (Input::Request(request), None) => self.execute(request),
            (Input::Malformed(Malformed { heading, reason }), _) => {
                self.writer.respond(&heading, Err(reason))
            }
            (Input::End, Some(relay)) => relay.close(),
            (Input::RelayEnded(Some(request)), Some(relay)) if relay.is_open() => {
                self.relay = None;
                self.writer
                    .respond(&request, Err("The simulated GPU did not start; the console says why.".into()));
            }
            (Input::End | Input::RelayEnded(_), _) => self.exit_status = Some(0),
        }
    }

    fn execute(&mut self, request: Request) {
        let heading = &request.heading;
        self.cancellation.set_served(Some(heading.seq));
        let is_cancelled = heading.command != "cancel" && self.cancellation.is_cancelled(heading.seq);
        let answer = if is_cancelled { Err(Failure::Cancelled.into()) } else { self.dispatch(&request) };
        self.cancellation.set_served(None);
        let body = answer.and_then(|answer| match answer {
            Answer::Now(body) => Ok(Some(body)),
            Answer::Later(errand, work) => self.begin(heading, errand, work).map(|()| None),
            Answer::Simulated(architecture) => {
                self.relay = Some(Relay::start(self, architecture.as_deref(), &request)?);
                Ok(None)
            }
        });
        if let Some(result) = body.transpose() {
            self.respond(heading, result.map_err(|error| format!("{error:#}")));
        }
    }

    fn begin(&mut self, heading: &Heading, errand: Errand, work: Work) -> Result<()> {
        let (cancellation, seq) = (self.cancellation.clone(), heading.seq);
        self.session.ensure_idle()?;
        let startup = self.startup.take();
        self.cancellation.set_job(Some(seq));
        self.session.begin(Box::new(move |interpreter| {
            startup.map(|startup| interpreter.start(&startup));
            // Only from here on does the interpreter notice an interruption.
            interpreter.undertake(|interpreter| match cancellation.is_cancelled(seq) {
                true => Err(Failure::Cancelled.into()),
                false => work(interpreter),
            })
        }))?;
        if let Some(title) = self.progress_title(&errand) {
            start_progress(&self.writer, &seq.to_string(), title, Some(seq));
        }
        self.unanswered = Some(Unanswered { heading: heading.clone(), errand, printed: String::new() });
        Ok(())
    }

    fn progress_title<'a>(&self, errand: &'a Errand) -> Option<&'a str> {
        match errand {
            _ if !self.client.supports_progress_reporting => None,
            Errand::Open(_) => Some("Reading the program"),
            Errand::Command(command) => Some(command),
            Errand::Move => None,
        }
    }

    fn print(&mut self, text: &Text) {
        match &mut self.unanswered {
            Some(Unanswered { errand: Errand::Command(_), printed, .. }) => *printed += &text.to_string(),
            _ => self.writer.output("console", &text.to_string()),
        }
    }

    fn resumed(&mut self) {
        let request = self.unanswered.take_if(|request| !matches!(request.errand, Errand::Open(_)));
        // An editor takes it for granted after its own `continue` or `next`.
        let is_expected = request.as_ref().is_some_and(|request| matches!(request.errand, Errand::Move));
        if let Some(request) = request {
            self.answer(request, Ok(()));
        }
        self.announce_resumption(is_expected);
    }

    fn finished(&mut self, result: Result<(), String>) {
        match (self.unanswered.take(), result) {
            (Some(request), result) => self.answer(request, result),
            (None, Err(error)) => self.writer.output("console", &format!("{error}\n")),
            (None, Ok(())) => {}
        }
        self.announce_new_focus();
    }

    fn answer(&mut self, Unanswered { heading, errand, printed }: Unanswered, result: Result<(), String>) {
        self.cancellation.set_job(None);
        if self.progress_title(&errand).is_some() {
            end_progress(&self.writer, &heading.seq.to_string());
        }
        if result.is_err() && !printed.is_empty() {
            self.writer.output("console", &printed);
        }
        let body = result.map(|()| match errand {
            Errand::Open(start) => {
                self.stage = Stage::Configuring(start);
                self.afterwards.push(("initialized", json!({})));
                json!({})
            }
            Errand::Move => json!({ "allThreadsContinued": true }),
            Errand::Command(_) => {
                json!({ "result": printed.trim_end_matches('\n'), "variablesReference": 0 })
            }
        });
        // Without a process to stop or end, nothing else would tell that the session is over.
        if body.is_err() && heading.command == "configurationDone" {
            self.afterwards.push(("terminated", json!({})));
        }
        self.respond(&heading, body);
    }

    fn respond(&mut self, request: &Heading, result: Result<Json, String>) {
        let is_cancelled = self.cancellation.is_cancelled(request.seq);
        self.writer
            .respond(request, result.map_err(|error| if is_cancelled { "cancelled".into() } else { error }));
        self.afterwards.drain(..).for_each(|(name, body)| self.writer.event(name, body));
    }
}
