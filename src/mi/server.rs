//! Reads commands, and answers each with exactly one result record and a prompt.

use std::io::{BufRead, BufReader, Read};
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::thread;

use anyhow::{Result, anyhow};
use wavebreak_api::{Event, Language, ProcessId};
use wavebreak_engine::Engine;

use super::call::{Call, split_token};
use super::new_ui::{NewUi, UserPrompt};
use super::notices::Announced;
use super::record::{Fields, Stream};
use super::variable_objects::VariableObjects;
use super::{Handler, Version, find_command, registers, support};
use crate::command::Startup;
use crate::protocol::{
    Diversion, Halt, Mailbox, Outlet, Report, Session, Sink, Source, reserve_standard_streams,
};
use crate::text::{Role, Text};

const LONGEST_LINE: u64 = 1 << 20;
const PROMPT: &str = "(gdb) \n";

pub enum Input {
    Line(String),
    /// At the prompt that `new-ui` leaves to the user.
    Typed(String),
    /// With its token.
    TooLong(String),
    End,
}

/// The command whose job is under way, while it has had no result.
struct Unanswered {
    token: String,
    handler: Handler,
}

impl Unanswered {
    /// Whether the front end is kept from the run and the stop that it takes.
    fn opens_target(&self) -> bool {
        matches!(self.handler, Handler::Attaches(_) | Handler::Connects(_))
    }
}

pub struct Server {
    pub session: Session<Input>,
    pub version: Version,
    /// `-gdb-set mi-async`: commands are read while the program runs.
    pub is_async: bool,
    pub exit_status: Option<u8>,
    pub announced: Announced,
    pub last_registers: registers::Snapshot,
    pub variable_objects: VariableObjects,
    /// What `set language` had chosen, while a command's `--language` stands in its place.
    pub displaced_language: Option<Option<Language>>,
    outlet: Outlet,
    user: Option<UserPrompt>,
    unanswered: Option<Unanswered>,
    /// Takes the next line, which belongs to a console command's block.
    block: Option<Sender<String>>,
}

/// Returns the exit status.
pub fn run(engine: Engine, startup: &Startup, version: Version) -> Result<u8> {
    let (input, outlet) = reserve_standard_streams()?;
    Server::new(engine, outlet, version)?.serve_as_process(input, startup)
}

/// Likewise.
pub fn run_beside_prompt(engine: Engine, startup: &Startup, new_ui: &NewUi) -> Result<u8> {
    let terminal = new_ui.open()?;
    let mut server = Server::new(engine, Outlet::new(terminal.try_clone()?), new_ui.version)?;
    let (keyboard, screen) = reserve_standard_streams()?;
    server.user = Some(UserPrompt::open(keyboard, screen, server.session.mailbox.clone())?);
    server.serve_as_process(terminal, startup)
}

fn stream_records(outlet: Outlet) -> Sink {
    Arc::new(move |source, text| {
        outlet.write(|| match source {
            Source::Program => Stream::Program.record(text),
            Source::Library => Stream::Log.record(text),
        })
    })
}

fn read_lines(input: impl Read, mailbox: &Mailbox<Input>) {
    let (mut input, mut bytes) = (BufReader::new(input), Vec::new());
    while let Ok(length @ 1..) = input.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut bytes) {
        let line = String::from_utf8_lossy(&bytes);
        mailbox.deliver(match length as u64 == LONGEST_LINE && !line.ends_with('\n') {
            true => {
                input.skip_until(b'\n').map_or(Input::End, |_| Input::TooLong(split_token(&line).0.into()))
            }
            false => Input::Line(line.into()),
        });
        bytes.clear();
    }
    mailbox.deliver(Input::End);
}

impl Server {
    pub fn new(engine: Engine, outlet: Outlet, version: Version) -> Result<Server> {
        let mut server = Server {
            session: Session::new(engine, stream_records(outlet.clone()))?,
            version,
            is_async: false,
            exit_status: None,
            announced: Announced::default(),
            last_registers: registers::Snapshot::default(),
            variable_objects: VariableObjects::default(),
            displaced_language: None,
            outlet,
            user: None,
            unanswered: None,
            block: None,
        };
        server.announced.process = ProcessId(1);
        server.announce_group(server.announced.process);
        Ok(server)
    }

    /// `opening` is the sign and the class, such as `*stopped`.
    pub fn send(&self, opening: &str, fields: Fields) {
        self.outlet.write(|| fields.record(opening));
    }

    pub fn print(&self, stream: Stream, text: &str) {
        self.outlet.write(|| stream.record(text));
    }

    /// Stops the program if it runs, and says so.
    pub fn settle(&mut self) {
        self.session.interrupt_and_wait();
        self.report_consequences();
    }

    fn report_consequences(&mut self) {
        while let Some(report) = self.session.consequence() {
            self.handle(report);
        }
    }

    /// Takes charge of SIGINT and of what libraries print, too.
    fn serve_as_process(self, input: impl Read + Send + 'static, startup: &Startup) -> Result<u8> {
        self.session.interrupter.clone().heed_sigint()?;
        let _diversion = Diversion::to(stream_records(self.outlet.clone()))?;
        self.serve(input, startup)
    }

    /// Returns the exit status.
    pub fn serve(mut self, input: impl Read + Send + 'static, startup: &Startup) -> Result<u8> {
        let (startup, mailbox) = (startup.clone(), self.session.mailbox.clone());
        self.session.begin(Box::new(move |interpreter| interpreter.start(&startup)))?;
        thread::Builder::new().name("input".into()).spawn(move || read_lines(input, &mailbox))?;
        loop {
            let (is_async, is_in_block) = (self.is_async, self.block.is_some());
            let report = self
                .session
                .next(|input, is_running| is_in_block || is_running && (is_async || cannot_wait(input)));
            self.handle(report);
            if let Some(status) = self.exit_status {
                return Ok(status);
            }
        }
    }

    fn handle(&mut self, report: Report<Input>) {
        match report {
            Report::Input(input) => self.take(input),
            Report::Printed(text) => self.pass_on(&text),
            Report::Event(Event::Running { .. }) | Report::Halted(Halt::Stopped(_))
                if self.unanswered.as_ref().is_some_and(Unanswered::opens_target) => {}
            Report::Event(Event::Running { .. }) => self.resumed(),
            Report::Event(event) => self.announce(event),
            Report::Passed(halt) | Report::Halted(halt) => self.announce_halt(halt),
            Report::LineWanted { prompt, answer } => match self.owner_of_job() {
                Some(user) => user.await_line_of_block(&prompt, answer),
                None => {
                    self.print(Stream::Console, &prompt);
                    self.block = Some(answer);
                }
            },
            Report::Finished(result) => self.finished(result),
            Report::Quit(status) => {
                self.exit_status = Some(status);
                self.finished(Ok(()));
            }
        }
    }

    /// The user, unless the job under way is the front end's.
    fn owner_of_job(&mut self) -> Option<&mut UserPrompt> {
        self.user.as_mut().filter(|user| user.owns_job)
    }

    /// What a command prints is for whoever gave it. The user also sees where the front end's runs stop.
    fn pass_on(&mut self, text: &Text) {
        if let Some(user) = self.user.as_mut().filter(|_| self.unanswered.is_none()) {
            user.print(&text.to_string());
            if !self.session.is_busy() {
                user.show();
            }
        }
        if self.owner_of_job().is_none() {
            self.print(if text.is_diagnostic() { Stream::Log } else { Stream::Console }, &text.to_string());
        }
    }

    fn take(&mut self, input: Input) {
        match (input, self.block.take()) {
            (Input::Typed(line), block) => {
                self.block = block;
                self.execute_typed(line);
            }
            (Input::Line(line), Some(block)) => drop(block.send(line)),
            (Input::Line(line), None) => self.execute(&line),
            (Input::TooLong(token), _) => {
                self.answer(&token, "done", Err(anyhow!("The line is longer than {LONGEST_LINE} bytes.")));
            }
            (Input::End, _) => self.exit_status = Some(0),
        }
    }

    fn execute_typed(&mut self, line: String) {
        let Some(user) = &mut self.user else { return };
        let before = self.session.selection.focus();
        user.leave();
        match self.session.begin(Box::new(move |interpreter| interpreter.execute(&line))) {
            Ok(()) => (user.owns_job, self.announced.selection) = (true, before),
            Err(error) => {
                user.print(&format!("{error}\n"));
                user.await_command();
            }
        }
    }

    fn execute(&mut self, line: &str) {
        let (token, command) = split_token(line);
        let call = match command.strip_prefix('-') {
            Some(command) => Call::parse(command),
            None => {
                self.print(Stream::Log, &format!("{command}\n"));
                Ok(Call::console(command))
            }
        };
        let call = match call.and_then(|call| self.in_context(call)) {
            Ok(call) => call,
            Err(error) => return self.answer(token, "done", Err(error)),
        };
        match find_command(&call.name) {
            Some(Handler::Answers(answer)) => {
                let result = answer(self, call);
                self.report_consequences();
                self.answer(token, "done", result);
            }
            Some(
                handler @ (Handler::Runs(job)
                | Handler::Console(job)
                | Handler::Attaches(job)
                | Handler::Connects(job)),
            ) => match job(self, call).and_then(|job| self.session.begin(job)) {
                Ok(()) => self.unanswered = Some(Unanswered { token: token.into(), handler }),
                Err(error) => self.answer(token, "done", Err(error)),
            },
            None => {
                let error = Fields::new().text("msg", support::undefined(&call.name));
                self.answer(token, "error", Ok(error.text("code", "undefined-command")));
            }
        }
    }

    fn resumed(&mut self) {
        self.restore_language();
        if let Some(command) = self.unanswered.take() {
            self.send(&format!("{}^running", command.token), Fields::new());
        }
        self.send("*running", Fields::new().text("thread-id", "all"));
        self.prompt();
    }

    fn finished(&mut self, result: Result<(), String>) {
        self.announce_leftovers();
        let is_console =
            self.unanswered.as_ref().is_none_or(|command| matches!(command.handler, Handler::Console(_)));
        let changed_settings = self.changed_settings();
        if is_console {
            changed_settings.into_iter().for_each(|fields| self.send("=cmd-param-changed", fields));
            if let Err(error) = &result {
                self.pass_on(&Text::styled(Role::Error, error).plain("\n"));
            }
        }
        self.return_to_user();
        let command = self.unanswered.take();
        let Some(Unanswered { token, handler }) = command else { return self.prompt() };
        match (result, handler, self.session.selection.get().stop) {
            (Err(error), ..) => self.answer(&token, "done", Err(anyhow!(error))),
            (Ok(()), Handler::Attaches(_), Some(stop)) => {
                self.catch_up_on_tasks();
                self.answer(&token, "done", Ok(Fields::new()));
                self.announce_stop(&stop);
            }
            (Ok(()), Handler::Connects(_), Some(stop)) => {
                self.catch_up_on_tasks();
                let frame = self.select(stop.focus).map(|frame| Fields::new().tuple("frame", frame));
                self.answer(&token, "connected", frame);
            }
            (Ok(()), ..) => self.answer(&token, "done", Ok(Fields::new())),
        }
    }

    fn return_to_user(&mut self) {
        let Some(user) = self.user.as_mut().filter(|_| self.exit_status.is_none()) else { return };
        if let Ok(interpreter) = self.session.interpreter() {
            user.text = interpreter.prompt().into();
        }
        if user.owns_job { user.await_command() } else { user.show() }
    }

    fn answer(&mut self, token: &str, class: &str, result: Result<Fields>) {
        self.restore_language();
        match result {
            _ if self.exit_status.is_some() => return self.send(&format!("{token}^exit"), Fields::new()),
            Ok(fields) => self.send(&format!("{token}^{class}"), fields),
            Err(error) => {
                self.send(&format!("{token}^error"), Fields::new().text("msg", format!("{error:#}")))
            }
        }
        self.prompt();
    }

    fn prompt(&self) {
        self.outlet.write(|| PROMPT.into());
    }
}

/// gdb would leave an interruption unread unless `mi-async` is on, which helps nobody. What the user
/// types must not stand in its way.
fn cannot_wait(input: &Input) -> bool {
    match input {
        Input::Line(line) => split_token(line).1.starts_with("-exec-interrupt"),
        Input::Typed(_) => true,
        Input::TooLong(_) | Input::End => false,
    }
}
