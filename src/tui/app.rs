//! The state of the interface, and how messages change it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use anyhow::Result;
use crossterm::event::{Event as Input, KeyEvent};
use wavebreak_api::{Event, Exit, Progress};
use wavebreak_engine::Engine;

use super::action::Action;
use super::command_line::CommandLine;
use super::commands::{Commands, Job};
use super::context::Context;
use super::data::Data;
use super::dialogs::Dialog;
use super::effect::Effect;
use super::frame::Chore;
use super::line_editor::LineEditor;
use super::message::{Message, Outbox};
use super::mouse::Drag;
use super::panes;
use super::plain_view::PlainView;
use super::program_screen::ProgramScreen;
use super::saver::Saver;
use super::screen::Screen;
use super::settings::{Config, SavedBreakpoint, SavedState, StateFile};
use super::workspace::Workspace;
use crate::command::{Outcome, Selected, Selection, Startup};
use crate::text::{Role, Text};

/// A held key must not pile up steps that go on after it has been let go.
const MOST_WAITING_KEY_COMMANDS: usize = 8;
const MOST_LISTED_COMPLETIONS: usize = 100;

/// Where plain letters go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Typing,
    /// Typing, until Enter returns to single keys.
    OneCommand,
    /// Each is an action: gdb's single-key mode.
    SingleKeys,
    Program,
}

/// A line that is being read in the place of the command line.
pub enum Question {
    Interpreter { prompt: String, answer: Sender<String> },
    Pane { label: String, pane: &'static str, action: Action, editor: Box<LineEditor> },
}

pub struct App {
    pub context: Context,
    pub workspace: Workspace,
    pub commands: Commands,
    pub command_line: CommandLine,
    pub screen: Screen,
    pub mode: Mode,
    pub question: Option<Question>,
    pub dialog: Option<Box<dyn Dialog>>,
    /// Present while the panes are off.
    pub plain_view: Option<PlainView>,
    /// Ctrl-X has been pressed.
    pub has_prefix: bool,
    /// Keys that were typed ahead of the data that they act on.
    pub held_keys: VecDeque<KeyEvent>,
    pub drag: Option<Drag>,
    pub chore: Option<Chore>,
    pub notice: Option<String>,
    pub progress: Option<Progress>,
    /// The last frame had to be shown with work still under way.
    pub is_slow: bool,
    /// A key has come since the last frame.
    pub has_new_key: bool,
    /// How the last process ended.
    pub last_exit: Option<Exit>,
    pub exit_status: Option<u8>,
    /// The start-up commands have ended, and not with `quit`.
    has_prompted: bool,
    /// Where the command under way began in the transcript, unless it has set the program going.
    reply_start: Option<usize>,
    selection: Selection,
    saver: Option<Saver>,
    outbox: Outbox,
}

impl App {
    pub fn new(engine: Engine, startup: &Startup, outbox: &Outbox) -> Result<App> {
        let mut problems = Vec::new();
        let config = Config::load(&mut problems);
        let (selection, program) = (Selection::default(), ProgramScreen::open(outbox.clone())?);
        let remembers = config.remember && startup.read_init_files;
        let terminal = program.terminal.clone();
        let screen = Screen::open(config.mouse, config.ascii)?;
        let commands = Commands::start(
            engine.clone(),
            selection.clone(),
            terminal,
            outbox.clone(),
            startup.clone(),
            remembers,
        )?;
        let mut context = Context {
            data: Data::start(engine, outbox.clone())?,
            theme: config.theme,
            is_ascii: config.ascii,
            keymap: config.keymap,
            selected: Selected::default(),
            stops: 0,
            breakpoints: Default::default(),
            watches: Vec::new(),
            views: Default::default(),
            transcript: Default::default(),
            program,
        };
        for problem in &problems {
            context.transcript.say(Text::warning(problem));
        }
        Ok(App {
            context,
            workspace: Workspace::new(config.layouts, config.layout),
            commands,
            command_line: CommandLine::default(),
            screen,
            mode: Mode::Typing,
            question: None,
            dialog: None,
            plain_view: None,
            has_prefix: false,
            held_keys: VecDeque::new(),
            drag: None,
            chore: None,
            notice: problems.first().cloned(),
            progress: None,
            is_slow: false,
            has_new_key: false,
            last_exit: None,
            exit_status: None,
            has_prompted: false,
            reply_start: (!problems.is_empty()).then_some(0),
            selection,
            saver: None,
            outbox: outbox.clone(),
        })
    }

    /// No command is about to change the screen, and the panes have their data.
    pub fn is_settled(&self) -> bool {
        let is_running_on = self.context.selected.running && self.is_slow;
        !self.context.data.is_waiting()
            && (!self.commands.is_busy || is_running_on || self.question.is_some())
    }

    /// A key's effect is not kept back for work that is known to be slow.
    pub fn is_worth_showing(&self) -> bool {
        self.is_settled() || self.is_slow && self.has_new_key
    }

    pub fn receive(&mut self, message: Message) -> Result<()> {
        self.has_new_key |= matches!(message, Message::Input(Input::Key(_)));
        match message {
            Message::Input(Input::Key(key)) => self.press(key)?,
            Message::Input(Input::Mouse(mouse)) => self.use_mouse(mouse)?,
            Message::Input(Input::Paste(text)) => self.paste(&text)?,
            Message::Input(Input::Resize(..)) => self.screen.forget(),
            Message::Input(_) | Message::ProgramWrote => {}
            Message::Engine(event) => self.follow(event),
            Message::Fetched(fetched) => self.context.data.receive(fetched),
            Message::Print(text) => self.context.transcript.print(&text),
            Message::Question { prompt, answer } => {
                self.look_at_selection();
                self.question = Some(Question::Interpreter { prompt, answer });
                self.workspace.reply_start = self.reply_start;
                self.dispatch();
            }
            Message::Ui { command, result } => {
                self.look_at_selection();
                result.send(self.obey(command)).ok();
            }
            Message::Finished { outcome, prompt } => self.command_finished(outcome, prompt),
            Message::ExplanationBegins => {
                self.look_at_selection();
                self.reply_start = Some(self.context.transcript.last_whole_line());
            }
            Message::Sampled(lines) => {
                self.workspace.reply_start = Some(self.context.transcript.last_whole_line());
                lines.into_iter().for_each(|line| self.context.transcript.say(line));
                self.context.data.invalidate();
            }
            Message::Restored(saved) => self.restore(saved),
            Message::Completed { line, completions } => {
                let candidates = self.command_line.complete(&line, completions);
                self.list_completions(&candidates);
            }
            Message::SelectionChanged => {
                self.look_at_selection();
                // The program's last words come before the report of its stop.
                self.show_plain()?;
            }
            Message::Continued => self.screen.reclaim()?,
            Message::TerminalLost => self.exit_status = Some(1),
        }
        Ok(())
    }

    pub fn apply(&mut self, effect: Effect, pane: &'static str, action: Action) -> Result<()> {
        match effect {
            Effect::Nothing => {}
            Effect::Run(command) => self.submit(Job::Command(command)),
            Effect::Toggle { existing, place } if self.context.selected.running => {
                self.commands.toggle_at_once(existing, place)
            }
            Effect::Toggle { existing, place } if existing.is_empty() => {
                self.submit(Job::Command(format!("break {place}")))
            }
            Effect::Toggle { existing, .. } => {
                let numbers: Vec<_> = existing.iter().map(ToString::to_string).collect();
                self.submit(Job::Command(format!("delete {}", numbers.join(" "))));
            }
            Effect::Call(call) => self.submit(Job::Call(call)),
            Effect::Ask { .. } if self.question.is_some() => {}
            Effect::Ask { label, initial } => {
                self.question = Some(Question::Pane {
                    label,
                    pane,
                    action,
                    editor: LineEditor::holding(&initial).into(),
                });
            }
            Effect::Tell { pane, action, text } => {
                if let Err(error) = self.tell(pane, action, &text) {
                    self.notice = Some(error.to_string());
                }
                if self.mode == Mode::SingleKeys {
                    self.workspace.focus = pane;
                }
            }
            Effect::Perform(action) => self.perform(action)?,
            Effect::ShowSource(line) => {
                self.selection.update(|selected| selected.line = Some(line.clone()));
                self.context.selected.line = Some(line);
                self.workspace.reveal(panes::SOURCE);
            }
            Effect::Type(text) => {
                self.command_line.editor = LineEditor::holding(&text);
                self.mode = Mode::Typing;
            }
            Effect::Watch(expression) if self.context.watches.contains(&expression) => {}
            Effect::Watch(expression) => self.context.watches.push(expression),
            Effect::Unwatch(index) => drop(self.context.watches.remove(index)),
            Effect::Notice(notice) => self.notice = Some(notice),
        }
        Ok(())
    }

    /// Brings a pane on the screen, and gives it a line of text for `action`.
    pub fn tell(&mut self, pane: &'static str, action: Action, text: &str) -> Result<()> {
        self.workspace.reveal(pane);
        let effect = self.workspace.window(pane).answer(action, text, &self.context)?;
        self.apply(effect, pane, action)
    }

    pub fn submit(&mut self, job: Job) {
        let is_typed = matches!(job, Job::Typed(_));
        if let Job::Typed(line) | Job::Command(line) = &job
            && let ("hang", seconds) = line.trim().split_once(' ').unwrap_or((line.trim(), ""))
            && self.context.selected.running
        {
            self.echo(line);
            self.commands.sample_at_once(seconds.trim().into());
        } else if !is_typed && self.context.selected.running && self.is_slow {
            self.notice = Some(format!(
                "The program is running; {} halts it.",
                self.context.keymap.key_for(Action::Halt)
            ));
        } else if is_typed || self.commands.waiting.len() < MOST_WAITING_KEY_COMMANDS {
            self.commands.waiting.push_back(job);
            self.dispatch();
        }
    }

    pub fn saved_state(&self) -> SavedState {
        let mut breakpoints = Vec::new();
        for saved in
            self.context.breakpoints.values().filter_map(|breakpoint| SavedBreakpoint::of(&breakpoint.spec))
        {
            // One that `-ex break` sets in every session must not pile up.
            if !breakpoints.contains(&saved) {
                breakpoints.push(saved);
            }
        }
        let (watches, history) = (self.context.watches.clone(), self.command_line.history.clone());
        SavedState { breakpoints, watches, history, layout: self.workspace.saved_layout() }
    }

    pub fn save(&mut self) {
        let state = self.saver.is_some().then(|| self.saved_state());
        if let Some((saver, state)) = self.saver.as_mut().zip(state) {
            saver.save(state);
        }
    }

    pub fn finish(mut self) {
        if self.has_prompted {
            self.show_panes(true);
        } else {
            self.leave_transcript();
        }
        self.save();
        self.stop_saving();
    }

    /// Gives the interpreter what has waited longest, if it can take it.
    fn dispatch(&mut self) {
        let is_asking = matches!(self.question, Some(Question::Interpreter { .. }));
        if is_asking {
            let typed = self.commands.waiting.iter().position(|job| matches!(job, Job::Typed(_)));
            if let Some(Job::Typed(line)) = typed.and_then(|index| self.commands.waiting.remove(index))
                && let Some(Question::Interpreter { prompt, answer }) = self.question.take()
            {
                self.context.transcript.say(Text::from(format!("{prompt}{line}")));
                answer.send(line).ok();
            }
        } else if let Some(job) = self.commands.waiting.pop_front_if(|_| !self.commands.is_busy) {
            (self.workspace.reply_start, self.is_slow) = (None, false);
            self.reply_start = Some(self.context.transcript.unfinished_line());
            if let Job::Typed(line) | Job::Command(line) = &job {
                self.echo(line);
                self.workspace.window(panes::CONSOLE).act(Action::Current, &self.context);
            }
            if let Job::Typed(line) = &job {
                self.command_line.remember(line);
            }
            self.commands.run(job);
        }
    }

    fn echo(&mut self, line: &str) {
        self.context
            .transcript
            .say(Text::styled(Role::Note, &self.commands.prompt).with(Role::Heading, line));
    }

    fn command_finished(&mut self, outcome: Outcome, prompt: String) {
        self.look_at_selection();
        (self.commands.is_busy, self.commands.prompt) = (false, prompt);
        self.workspace.reply_start = self.reply_start.take();
        match outcome {
            Outcome::Quit(status) => self.exit_status = Some(status),
            Outcome::Done | Outcome::Failed => {
                self.has_prompted = true;
                self.dispatch();
            }
        }
    }

    fn look_at_selection(&mut self) {
        let before = std::mem::replace(&mut self.context.selected, self.selection.get());
        let selected = &self.context.selected;
        let has_stopped = selected.stop.as_ref().map(Arc::as_ptr) != before.stop.as_ref().map(Arc::as_ptr);
        self.context.stops += u64::from(has_stopped);
        self.context.data.stop = selected.stop.as_ref().map(|stop| stop.epoch);
        if has_stopped || selected.running {
            (self.reply_start, self.workspace.reply_start) = (None, None);
        }
        if before.running && !selected.running {
            self.notice = None;
        }
        if !selected.running {
            self.context.data.invalidate();
            // What is typed from here on is meant for us, not for a program that cannot read it.
            if self.mode == Mode::Program && before.running {
                (self.mode, self.workspace.focus) = (Mode::Typing, panes::CONSOLE);
            }
        }
        let is_on_gpu = selected.focus.is_some_and(|focus| focus.task.is_wave());
        if selected.ranks.is_some() {
            self.workspace.suggest_layout("job");
        } else if let Some(program) =
            selected.program.as_ref().filter(|_| before.program.is_none() || is_on_gpu)
        {
            self.workspace.suggest_layout(if is_on_gpu || !program.gpu_architectures.is_empty() {
                "gpu"
            } else {
                "host"
            });
        }
    }

    fn follow(&mut self, event: Event) {
        match event {
            Event::BreakpointChanged(breakpoint) => {
                drop(self.context.breakpoints.insert(breakpoint.id, *breakpoint))
            }
            Event::BreakpointDeleted(id) => drop(self.context.breakpoints.remove(&id)),
            Event::Progress(progress) => self.progress = progress,
            Event::WavesLost { .. } => self.context.data.invalidate(),
            Event::Started { .. } => self.last_exit = None,
            Event::Exited { exit, .. } => self.last_exit = Some(exit),
            _ => {}
        }
        if !self.commands.is_busy {
            self.commands.run(Job::Poll);
        }
    }

    fn stop_saving(&mut self) {
        if let Some(saver) = self.saver.take() {
            saver.finish();
        }
    }

    fn restore(&mut self, saved: Option<(StateFile, SavedState)>) {
        self.stop_saving();
        let Some((file, state)) = saved else { return };
        self.context.watches.splice(..0, state.watches.clone());
        self.command_line.history.splice(..0, state.history.clone());
        state.layout.iter().for_each(|layout| self.workspace.restore_layout(layout));
        self.saver = Some(Saver::start(file, state, self.outbox.clone()));
    }

    fn list_completions(&mut self, candidates: &[String]) {
        if !candidates.is_empty() {
            let shown = candidates[..candidates.len().min(MOST_LISTED_COMPLETIONS)].join("  ");
            let more = if candidates.len() > MOST_LISTED_COMPLETIONS { "  …" } else { "" };
            self.workspace.reply_start = Some(self.context.transcript.unfinished_line());
            self.context.transcript.say(Text::styled(
                Role::Note,
                format!("{}{}", self.commands.prompt, self.command_line.editor.text()),
            ));
            self.context.transcript.say(Text::from(shown + more));
        }
    }
}
