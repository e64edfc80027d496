//! The full-screen interface.
//!
//! This thread only draws and handles messages; it never waits for the engine. Commands run on one
//! thread ([`commands`]), the panes' data is fetched on another ([`data`]), and the terminal, the
//! engine's events and the program's output each have a reader. They all speak in [`Message`]s.

mod action;
mod app;
mod bars;
mod command_line;
mod commands;
mod context;
mod data;
mod dialogs;
mod effect;
mod frame;
mod highlight;
mod keyboard;
mod layout;
mod line_editor;
mod message;
mod mouse;
mod painter;
mod palette;
mod panes;
mod plain_view;
mod program_screen;
mod row;
mod saver;
mod screen;
mod scroll;
mod settings;
mod transcript;
mod ui_commands;
mod window;
mod wording;
mod workspace;

use std::io::{IsTerminal, stdin, stdout};
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::Result;
use signal_hook::consts::SIGCONT;
use signal_hook::iterator::Signals;
use wavebreak_engine::Engine;

use self::app::App;
use self::message::{Message, Outbox};
use crate::command::Startup;

const FRAME_INTERVAL: Duration = Duration::from_millis(12);
/// A frame waits this long for a command and the data after it, so that a step is one clean update.
const PATIENCE: Duration = Duration::from_millis(80);

/// Whether there is a terminal that can show panes.
pub fn is_possible() -> bool {
    stdin().is_terminal() && stdout().is_terminal() && !env::var("TERM").is_ok_and(|name| name == "dumb")
}

/// Returns the exit status.
pub fn run(engine: Engine, startup: &Startup) -> Result<u8> {
    let (outbox, inbox) = Outbox::open();
    let events = engine.subscribe();
    let mut app = App::new(engine, startup, &outbox)?;
    forward("engine events", events.into_iter().map(Message::Engine), &outbox)?;
    let mut continuations = Signals::new([SIGCONT])?;
    forward(
        "continuations",
        std::iter::from_fn(move || continuations.forever().next().map(|_| Message::Continued)),
        &outbox,
    )?;
    let input = std::iter::from_fn(|| crossterm::event::read().ok().map(Message::Input));
    forward("keyboard", input.chain([Message::TerminalLost]), &outbox)?;

    let status = event_loop(&mut app, &inbox);
    drop(inbox);
    app.finish();
    status
}

fn forward(
    name: &str,
    messages: impl Iterator<Item = Message> + Send + 'static,
    outbox: &Outbox,
) -> Result<()> {
    let outbox = outbox.clone();
    thread::Builder::new()
        .name(name.into())
        .spawn(move || messages.for_each(|message| outbox.send(message)))?;
    Ok(())
}

/// Sleeps until a message comes: nothing is drawn by the clock.
fn event_loop(app: &mut App, inbox: &Receiver<Message>) -> Result<u8> {
    let mut shown_at = Instant::now();
    // The start has used up some of the user's patience.
    let mut changed_at = Some(shown_at.checked_sub(PATIENCE / 2).unwrap_or(shown_at));
    loop {
        let due = |app: &App, changed: Instant| {
            if app.is_worth_showing() { shown_at + FRAME_INTERVAL } else { changed + PATIENCE }
        };
        let first = match changed_at {
            None => Some(inbox.recv()?),
            Some(changed) => {
                inbox.recv_timeout(due(app, changed).saturating_duration_since(Instant::now())).ok()
            }
        };
        let began = Instant::now();
        let changed = *changed_at.get_or_insert(began);
        let more =
            std::iter::from_fn(|| (began.elapsed() < FRAME_INTERVAL).then(|| inbox.try_recv().ok())?);
        for message in first.into_iter().chain(more) {
            app.receive(message)?;
            if let Some(status) = app.exit_status {
                return Ok(status);
            }
        }
        if !app.is_worth_showing() && Instant::now() < changed + PATIENCE {
            continue;
        }
        // Drawing is what finds out which data is missing, so it comes before the decision to show.
        let is_due = Instant::now() >= shown_at + FRAME_INTERVAL;
        if is_due {
            app.context.program.acknowledge();
        }
        let frame = app.draw_and_act()?;
        if is_due && Instant::now() >= due(app, changed) {
            app.show(frame)?;
            (shown_at, changed_at) = (Instant::now(), app.has_key_to_take().then(Instant::now));
        }
    }
}
