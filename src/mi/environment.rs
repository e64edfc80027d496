//! What the program starts with, and where files are looked for.

use std::env;
use std::path::{self, Path};

use anyhow::{Context, Result};
use wavebreak_api::request::{GetSettings, SetSettings};

use super::Handler::Answers;
use super::{Call, Commands, Fields, Server};

pub const COMMANDS: Commands = &[
    ("environment-cd", Answers(change_directory)),
    ("environment-directory", Answers(add_source_directories)),
    ("environment-path", Answers(add_to_path)),
    ("environment-pwd", Answers(|_, _| Ok(Fields::new().text("cwd", env::current_dir()?.display())))),
    ("exec-arguments", Answers(set_arguments)),
    ("inferior-tty-set", Answers(set_terminal)),
    ("inferior-tty-show", Answers(show_terminal)),
];

fn set_arguments(server: &mut Server, call: Call) -> Result<Fields> {
    server.session.interpreter()?.launch_spec().arguments = call.text;
    Ok(Fields::new())
}

fn set_terminal(server: &mut Server, call: Call) -> Result<Fields> {
    server.session.interpreter()?.launch_spec().terminal = call.at_most_one("[TERMINAL]")?.map(Into::into);
    Ok(Fields::new())
}

fn show_terminal(server: &mut Server, _: Call) -> Result<Fields> {
    let terminal = server.session.interpreter()?.launch_spec().terminal.as_deref();
    Ok(Fields::new().maybe("inferior_tty_terminal", terminal.map(Path::display)))
}

fn change_directory(_: &mut Server, call: Call) -> Result<Fields> {
    let [directory] = call.exactly("DIRECTORY")?;
    env::set_current_dir(directory).with_context(|| directory.to_string())?;
    Ok(Fields::new())
}

/// An empty one only asks for the list; in a `PATH` it would mean the working directory.
fn directories_in(call: &Call) -> impl Iterator<Item = &str> {
    call.operands().into_iter().flat_map(|list| list.split(':')).filter(|directory| !directory.is_empty())
}

fn add_source_directories(server: &mut Server, mut call: Call) -> Result<Fields> {
    let mut settings = server.session.engine.call(GetSettings {})?;
    let directories = &mut settings.source_directories;
    if call.take_flag("-r") {
        directories.clear();
    }
    let added = directories_in(&call).map(path::absolute).collect::<Result<Vec<_>, _>>()?;
    directories.retain(|directory| !added.contains(directory));
    directories.splice(..0, added);
    let list: String = directories.iter().map(|directory| format!("{}:", directory.display())).collect();
    server.session.engine.call(SetSettings { settings })?;
    Ok(Fields::new().text("source-path", list + "$cdir:$cwd"))
}

fn add_to_path(server: &mut Server, mut call: Call) -> Result<Fields> {
    let changes = &mut server.session.interpreter()?.launch_spec().environment;
    let resets = call.take_flag("-r");
    let changed = changes.extract_if(.., |(name, _)| name == "PATH").last().filter(|_| !resets);
    let before = changed.map_or_else(|| env::var("PATH").ok(), |(_, value)| value);
    let directories = directories_in(&call).chain(before.as_deref());
    let path = directories.collect::<Vec<_>>().join(":");
    changes.push(("PATH".into(), Some(path.clone())));
    Ok(Fields::new().text("path", path))
}
