//! What the program has written, as a terminal would show it. Its escape codes act only here.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::message::{Message, Outbox};
use crate::program_terminal::ProgramTerminal;

const SCROLLBACK_ROWS: usize = 5000;
const FIRST_SIZE: (u16, u16) = (80, 24);
/// A narrower pane shows the left part: reflowing to a sliver would use up the scroll-back.
const MIN_COLUMNS: u16 = 20;
/// Output kept for the plain prompt between two frames.
const MOST_RELAYED_BYTES: usize = 1 << 20;

pub struct ProgramScreen {
    pub terminal: ProgramTerminal,
    state: Arc<Mutex<State>>,
}

pub struct State {
    pub emulator: avt::Terminal,
    pub has_output: bool,
    /// While the panes are off, the output is also passed on as it is.
    pub relayed: Option<Vec<u8>>,
    /// The start of a character whose end has not come yet.
    unfinished: Vec<u8>,
    /// The drawing thread has been told of output that it has not looked at yet.
    is_announced: bool,
}

impl ProgramScreen {
    pub fn open(outbox: Outbox) -> anyhow::Result<ProgramScreen> {
        let (columns, rows) = FIRST_SIZE;
        let emulator = avt::Terminal::with_scrollback(columns.into(), rows.into(), Some(SCROLLBACK_ROWS))
            .map_err(anyhow::Error::msg)?;
        let state =
            State { emulator, has_output: false, relayed: None, unfinished: Vec::new(), is_announced: false };
        let state = Arc::new(Mutex::new(state));
        let written = state.clone();
        let terminal = ProgramTerminal::open(move |bytes| {
            let is_news = written.lock().unwrap_or_else(PoisonError::into_inner).feed(bytes);
            if is_news {
                outbox.send(Message::ProgramWrote);
            }
        })?;
        terminal.resize(columns, rows);
        Ok(ProgramScreen { terminal, state })
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Further output sends a new message.
    pub fn acknowledge(&self) {
        self.state().is_announced = false;
    }

    pub fn resize(&self, columns: u16, rows: u16) {
        let (columns, rows) = (columns.max(MIN_COLUMNS), rows.max(1));
        let emulator = &mut self.state().emulator;
        if emulator.size() != (columns.into(), rows.into()) {
            emulator.resize(columns.into(), rows.into());
            self.terminal.resize(columns, rows);
        }
    }

    /// Sends what a terminal would for this key.
    pub fn type_key(&self, key: KeyEvent) {
        let introducer = if self.state().emulator.cursor_key_app_mode() { "\x1bO" } else { "\x1b[" };
        let text = match key.code {
            KeyCode::Char(letter) if key.modifiers.contains(KeyModifiers::CONTROL) => {
                char::from(letter as u8 & 0x1f).into()
            }
            KeyCode::Char(letter) => letter.into(),
            KeyCode::Enter => "\r".into(),
            KeyCode::Tab => "\t".into(),
            KeyCode::Backspace => "\x7f".into(),
            KeyCode::Delete => "\x1b[3~".into(),
            KeyCode::Up => format!("{introducer}A"),
            KeyCode::Down => format!("{introducer}B"),
            KeyCode::Right => format!("{introducer}C"),
            KeyCode::Left => format!("{introducer}D"),
            KeyCode::Home => format!("{introducer}H"),
            KeyCode::End => format!("{introducer}F"),
            _ => return,
        };
        let alt = if key.modifiers.contains(KeyModifiers::ALT) { "\x1b" } else { "" };
        self.terminal.send(format!("{alt}{text}").as_bytes());
    }
}

impl State {
    /// True if the drawing thread must be told.
    fn feed(&mut self, bytes: &[u8]) -> bool {
        if let Some(relayed) = self.relayed.as_mut().filter(|relayed| relayed.len() < MOST_RELAYED_BYTES) {
            relayed.extend(bytes);
        }
        self.unfinished.extend(bytes);
        let tail = self.unfinished.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
        let tail = self.unfinished.split_off(self.unfinished.len() - tail);
        self.emulator.feed(&*String::from_utf8_lossy(&self.unfinished));
        self.unfinished = tail;
        self.has_output = true;
        !std::mem::replace(&mut self.is_announced, true)
    }
}
