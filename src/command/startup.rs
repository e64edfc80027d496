//! What happens before the first prompt: the banner, init files, the program and `-ex`.

use std::fs;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};

use super::{Interpreter, Outcome, command_file, program};
use crate::text::{Role, Text};
use crate::user_files;

const LOCAL_INIT_FILE: &str = ".wavebreakinit";

#[derive(Clone, Debug, Default)]
pub struct Startup {
    /// Nobody is there to be asked, or told what a script would not be.
    pub batch: bool,
    pub banner: bool,
    pub read_init_files: bool,
    /// Run before the program is loaded.
    pub early_commands: Vec<String>,
    pub program: Option<PathBuf>,
    pub arguments: Vec<String>,
    /// Run once it is loaded. One that fails does not stop the rest.
    pub commands: Vec<String>,
}

impl Interpreter {
    /// The outcome is that of the last command or, with none, of loading the program.
    pub fn start(&mut self, startup: &Startup) -> Outcome {
        self.batch = startup.batch;
        self.attempt(|interpreter| {
            interpreter.change_settings(|settings| settings.is_attended = !startup.batch)
        });
        if startup.banner {
            self.say(banner());
        }
        if !startup.arguments.is_empty() {
            self.launch.arguments = shell_words::join(&startup.arguments);
        }
        if startup.read_init_files {
            self.attempt(read_user_init_file);
        }
        let mut outcome = self.attempt_each(&startup.early_commands);
        if let Some(path) = startup.program.as_ref().filter(|_| self.quit.is_none()) {
            outcome = Some(self.attempt(|interpreter| program::load(interpreter, path)));
        }
        if startup.read_init_files && self.quit.is_none() {
            self.attempt(read_local_init_file);
        }
        let outcome = self.attempt_each(&startup.commands).or(outcome).unwrap_or(Outcome::Done);
        self.quit.map_or(outcome, Outcome::Quit)
    }
}

fn banner() -> Text {
    let name = Text::styled(Role::Heading, concat!("wavebreak ", env!("CARGO_PKG_VERSION")));
    let banner = name.plain(", a debugger for AMD GPUs and their host.  Type \"help\" for the commands.");
    match std::env::var("WAVEBREAK_SIMULATED_GPU") {
        Ok(architecture) => banner.with(Role::Note, format!("\nThe GPU is simulated ({architecture}).")),
        Err(_) => banner,
    }
}

fn read_user_init_file(interpreter: &mut Interpreter) -> Result<()> {
    let Some(path) = user_files::config("init").filter(|path| path.exists()) else { return Ok(()) };
    interpreter.run_file(&path, &command_file::read(&path)?)
}

/// It may have come with someone else's code, and can run any program, so it needs consent.
fn read_local_init_file(interpreter: &mut Interpreter) -> Result<()> {
    if !Path::new(LOCAL_INIT_FILE).is_file() {
        return Ok(());
    }
    let path = path::absolute(LOCAL_INIT_FILE)?;
    let text = command_file::read(&path)?;
    // The consent is a copy of the text under the file's own path, so any change asks again.
    let consent =
        user_files::state("trusted").map(|trusted| trusted.join(path.strip_prefix("/").unwrap_or(&path)));
    if consent.as_ref().and_then(|copy| fs::read_to_string(copy).ok()).as_ref() != Some(&text) {
        let question = format!("{} can run any program. Run it, now and until it changes?", path.display());
        match interpreter.is_typed().then(|| interpreter.console.confirm(&question)).flatten() {
            Some(true) => remember_consent(consent, &text)
                .unwrap_or_else(|error| interpreter.warn(format!("{error:#}"))),
            Some(false) => return Ok(()),
            None => {
                interpreter.warn(format!(
                    "{LOCAL_INIT_FILE} needs your consent, and was not read; use -x {LOCAL_INIT_FILE}."
                ));
                return Ok(());
            }
        }
    }
    interpreter.run_file(&path, &text)
}

fn remember_consent(copy: Option<PathBuf>, text: &str) -> Result<()> {
    let copy = copy.context("Cannot remember the answer without a home directory")?;
    user_files::write(&copy, text).context("Cannot remember the answer")
}
