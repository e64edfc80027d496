//! Where each key goes, and what each action does.

use anyhow::Result;
use crossterm::event::{KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use wavebreak_api::{Lane, TaskNumber};

use super::action::{Action, Direction};
use super::app::{App, Mode, Question};
use super::commands::Job;
use super::dialogs::{Dialog, Help, Picker, WorkItemSelector};
use super::effect::Effect;
use super::frame::Chore;
use super::layout::Axis;
use super::panes::{ASSEMBLY, CONSOLE, PROGRAM, SOURCE};
use super::settings::{Binding, Chord};

fn is_control(key: KeyEvent, letter: char) -> bool {
    key.code == KeyCode::Char(letter) && key.modifiers == KeyModifiers::CONTROL
}

impl App {
    pub fn press(&mut self, key: KeyEvent) -> Result<()> {
        if key.kind == KeyEventKind::Release {
            return Ok(());
        }
        self.notice = None;
        if is_control(key, 'c') {
            self.interrupt();
        } else if self.dialog.is_some() && key.code == KeyCode::Esc {
            (self.dialog, self.held_keys) = Default::default();
            if self.is_working() && !self.commands.is_busy {
                self.commands.interrupt();
            }
        } else if self.is_urgent(key) {
            self.held_keys.clear();
            self.route(key)?;
        } else if !self.is_ready_for(key) || !self.held_keys.is_empty() {
            self.held_keys.push_back(key);
        } else {
            self.route(key)?;
        }
        Ok(())
    }

    /// A key that acts on what the screen shows waits until that is up to date, and so do those after it.
    pub fn is_ready_for(&self, key: KeyEvent) -> bool {
        match (&self.dialog, self.action_of(key)) {
            (Some(dialog), _) => dialog.is_ready_for(key),
            _ if self.chore.is_some() => false,
            (_, action) => !action.is_some_and(Action::acts_on_the_screen) || self.is_settled(),
        }
    }

    fn is_urgent(&self, key: KeyEvent) -> bool {
        match self.action_of(key) {
            Some(Action::Back) => self.is_working(),
            action => action == Some(Action::Halt) && self.dialog.is_none(),
        }
    }

    fn action_of(&self, key: KeyEvent) -> Option<Action> {
        let chord = Chord::new(key, self.has_prefix);
        match self.context.keymap.binding(chord)? {
            _ if matches!(self.question, Some(Question::Pane { .. })) || !self.is_for_us(key, chord) => None,
            Binding::Action(action) => Some(*action),
            Binding::Command(_) => None,
        }
    }

    /// Pasted text is never taken for single keys.
    pub fn paste(&mut self, text: &str) -> Result<()> {
        if self.mode == Mode::SingleKeys && self.dialog.is_none() && self.question.is_none() {
            self.mode = Mode::Typing;
        }
        for character in text.replace("\r\n", "\n").chars() {
            match character {
                '\r' | '\n' => self.press(KeyCode::Enter.into())?,
                '\t' | '?' if self.takes_commands() => {
                    self.command_line.editor.insert(&character.to_string())
                }
                _ => self.press(KeyCode::Char(character).into())?,
            }
        }
        Ok(())
    }

    pub fn route(&mut self, key: KeyEvent) -> Result<()> {
        if let Some(dialog) = &mut self.dialog {
            let Some(effect) = dialog.press(key, &self.context) else { return Ok(()) };
            self.dialog = None;
            return self.apply(effect, CONSOLE, Action::Open);
        }
        let after_prefix = std::mem::take(&mut self.has_prefix);
        let chord = Chord::new(key, after_prefix);
        let binding = self.context.keymap.binding(chord).cloned();
        match binding {
            _ if is_control(key, 'x') && !after_prefix => self.has_prefix = true,
            _ if matches!(self.question, Some(Question::Pane { .. })) => self.answer_pane(key)?,
            Some(Binding::Command(command)) if self.is_for_us(key, chord) => {
                self.submit(Job::Command(command))
            }
            Some(Binding::Action(action)) if self.is_for_us(key, chord) => {
                self.perform(action)?;
                // The next key may already be waiting, and must find the rows as they now are.
                self.draw();
            }
            _ if after_prefix => {}
            _ if self.types_to_program() => self.context.program.type_key(key),
            _ if self.takes_commands() => self.edit_command(key),
            _ => {}
        }
        Ok(())
    }

    pub fn perform(&mut self, action: Action) -> Result<()> {
        let is_over_panes = !matches!(action, Action::Row(_) | Action::Page(_) | Action::Back | Action::Copy);
        if is_over_panes && self.workspace.focus != CONSOLE {
            self.workspace.reply_start = None;
        }
        match action {
            _ if self.workspace.focused().kind.claims.contains(&action) => self.act_in_pane(action)?,
            Action::Run(command) => self.submit(Job::Command(command.into())),
            Action::Continue => {
                let command = if self.context.selected.process.is_some() { "continue" } else { "run" };
                self.submit(Job::Command(command.into()));
            }
            Action::Halt => self.commands.interrupt(),
            Action::Lane(direction) => {
                self.go_to(self.neighbouring_lane(direction).map(|lane| format!("lane {lane}")), "lane")
            }
            Action::Wave(direction) => {
                self.go_to(self.neighbouring_wave(direction).map(|wave| format!("thread {wave}")), "wave")
            }
            Action::BreakpointsDialog => self.open(Picker::breakpoints()),
            Action::WorkItemDialog => self.open(WorkItemSelector::default()),
            Action::Finder => self.open(Picker::finder()),
            Action::History => self.open(Picker::history(&self.command_line.history)),
            Action::Help => self.open(Help::default()),
            Action::Redraw => self.screen.forget(),
            Action::Suspend => self.screen.suspend()?,
            Action::TogglePanes => self.show_panes(self.plain_view.is_some()),
            Action::Copy => self.chore = Some(Chore::Copy { pane: self.workspace.focus, file: None }),
            Action::SearchAgain => self.chore = Some(Chore::Search(self.workspace.focus)),
            Action::Back => self.go_back()?,
            Action::Pane(_)
            | Action::ToggleSingleKey
            | Action::OneCommand
            | Action::CommandLine
            | Action::TypeToProgram => {
                self.change_mode(action);
            }
            Action::NextLayout | Action::Zoom | Action::Taller(_) | Action::Wider(_) => {
                self.notice = self.arrange(action).unwrap_or_else(|error| Some(error.to_string()));
            }
            _ => self.act_in_pane(action)?,
        }
        Ok(())
    }

    fn act_in_pane(&mut self, action: Action) -> Result<()> {
        let pane = self.pane_for(action);
        let effect = self.workspace.window(pane).act(action, &self.context);
        self.apply(effect, pane, action)
    }

    pub fn takes_commands(&self) -> bool {
        let is_typing = matches!(self.mode, Mode::Typing | Mode::OneCommand) && self.question.is_none();
        self.dialog.is_none() && (is_typing || matches!(self.question, Some(Question::Interpreter { .. })))
    }

    /// At the plain prompt, as in gdb, a running program has the keyboard.
    pub fn types_to_program(&self) -> bool {
        self.question.is_none()
            && (self.mode == Mode::Program || self.plain_view.is_some() && self.context.selected.running)
    }

    /// Whether a bound key does what it is bound to, rather than being typed.
    fn is_for_us(&self, key: KeyEvent, chord: Chord) -> bool {
        let is_line_empty = self.command_line.editor.text().is_empty();
        let has_panes = self.plain_view.is_none();
        match key.code {
            _ if chord.is_after_prefix() => true,
            KeyCode::F(_) => true,
            KeyCode::Esc => has_panes,
            _ if self.types_to_program() => is_control(key, 'z'),
            _ if !self.takes_commands() => true,
            KeyCode::Tab | KeyCode::BackTab | KeyCode::Char('?') => {
                is_line_empty && has_panes && self.question.is_none()
            }
            KeyCode::Up | KeyCode::Down => self.workspace.focus != CONSOLE,
            _ => chord.works_while_typing(),
        }
    }

    fn edit_command(&mut self, key: KeyEvent) {
        let editor = &self.command_line.editor;
        match key.code {
            _ if key.code == KeyCode::Enter || is_control(key, 'j') => {
                if self.mode == Mode::OneCommand && self.question.is_none() {
                    self.mode = Mode::SingleKeys;
                }
                let line = self.command_line.take();
                self.submit(Job::Typed(line));
            }
            _ if is_control(key, 'd') && editor.text().is_empty() => match self.question.take() {
                Some(_) => {}
                None => self.submit(Job::Command("quit".into())),
            },
            KeyCode::Tab => self.commands.complete(editor.before_cursor().into()),
            _ => self.command_line.edit(key),
        }
    }

    fn answer_pane(&mut self, key: KeyEvent) -> Result<()> {
        let Some(Question::Pane { pane, action, editor, .. }) = &mut self.question else { return Ok(()) };
        match key.code {
            KeyCode::Esc => self.question = None,
            KeyCode::Enter => {
                let (pane, action, text) = (*pane, *action, editor.text().trim().to_owned());
                self.question = None;
                self.apply(Effect::Tell { pane, action, text }, pane, action)?;
                self.draw();
            }
            _ => editor.edit(key),
        }
        Ok(())
    }

    fn interrupt(&mut self) {
        let was_editing = self.dialog.is_some() || matches!(self.question, Some(Question::Pane { .. }));
        (self.dialog, self.held_keys, self.chore, self.has_prefix) = Default::default();
        if !was_editing {
            self.command_line.take();
        }
        if self.commands.is_busy || self.is_slow {
            self.commands.interrupt();
        }
        self.question = None;
    }

    /// Undoes the most recent kind of thing; with nothing to undo, goes between panes and prompt.
    fn go_back(&mut self) -> Result<()> {
        if self.is_working() {
            self.chore = None;
            self.commands.interrupt();
        } else if self.question.take().is_some() || self.workspace.put_reply_away() {
        } else if self.mode == Mode::SingleKeys {
            let pane = self.workspace.focus;
            match self.workspace.focused().act(Action::Back, &self.context) {
                Effect::Perform(_) if self.workspace.is_zoomed => self.workspace.is_zoomed = false,
                effect => self.apply(effect, pane, Action::Back)?,
            }
        } else {
            self.change_mode(if self.mode == Mode::Program {
                Action::CommandLine
            } else {
                Action::ToggleSingleKey
            });
        }
        Ok(())
    }

    fn change_mode(&mut self, action: Action) {
        self.show_panes(true);
        self.workspace.reply_start = None;
        self.mode = match action {
            Action::Pane(direction) => {
                self.workspace.move_focus(direction, &self.context);
                Mode::SingleKeys
            }
            Action::ToggleSingleKey if self.mode != Mode::SingleKeys => {
                if self.workspace.focus == CONSOLE && !self.workspace.is_zoomed {
                    self.workspace.move_focus(Direction::Next, &self.context);
                }
                Mode::SingleKeys
            }
            Action::TypeToProgram => {
                self.workspace.reveal(PROGRAM);
                self.workspace.focus = PROGRAM;
                Mode::Program
            }
            Action::OneCommand => Mode::OneCommand,
            _ => {
                if !self.workspace.is_zoomed {
                    self.workspace.focus = CONSOLE;
                }
                Mode::Typing
            }
        };
    }

    /// Returns what to tell the user.
    fn arrange(&mut self, action: Action) -> Result<Option<String>> {
        self.show_panes(true);
        let workspace = &mut self.workspace;
        match action {
            Action::Taller(cells) => workspace.resize(workspace.focus, Axis::Vertical, cells)?,
            Action::Wider(cells) => workspace.resize(workspace.focus, Axis::Horizontal, cells)?,
            Action::Zoom => workspace.is_zoomed ^= true,
            _ => {
                workspace.choose_layout("next")?;
                return Ok(Some(format!("layout {}", workspace.layout_name())));
            }
        }
        Ok(None)
    }

    /// A breakpoint goes where the cursor of the code is, whichever pane has the focus.
    fn pane_for(&self, action: Action) -> &'static str {
        let scrolls_reply = self.workspace.shows_reply && matches!(action, Action::Page(_));
        let focus = if scrolls_reply { CONSOLE } else { self.workspace.focus };
        let needs_code =
            matches!(action, Action::ToggleBreakpoint | Action::RunToCursor) && focus != ASSEMBLY;
        [SOURCE, ASSEMBLY].into_iter().find(|pane| needs_code && self.workspace.holds(pane)).unwrap_or(focus)
    }

    fn open(&mut self, dialog: impl Dialog + 'static) {
        self.show_panes(true);
        self.dialog = Some(Box::new(dialog));
    }

    fn go_to(&mut self, command: Option<String>, what: &str) {
        match command {
            Some(command) => self.submit(Job::Command(command)),
            None => self.notice = Some(format!("There is no {what} to go to.")),
        }
    }

    fn neighbouring_lane(&self, direction: Direction) -> Option<Lane> {
        let (lane, lanes) = (self.context.selected.focus?.lane?, self.context.wave().ok()?.used().count());
        Some(Lane(direction.around(lane.0.into(), lanes as usize) as u8))
    }

    fn neighbouring_wave(&self, direction: Direction) -> Option<TaskNumber> {
        let mut waves: Vec<_> =
            self.context.wave_groups().ok()?.iter().flat_map(|group| group.waves.clone()).collect();
        waves.sort();
        let own = self.context.selected.focus.and_then(|focus| direction.beside(focus.task.number(), &waves));
        own.or(waves.first().copied())
    }
}
