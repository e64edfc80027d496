//! `wavebreak --generate`: the man page and the shells' completions, made from the argument definitions.

mod completions;
mod man_page;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::args::Args;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Document {
    Man,
    Bash,
    Zsh,
    Fish,
}

pub fn print(document: Document) -> Result<ExitCode> {
    let command = Args::command();
    let text = match document {
        Document::Man => man_page::render(command)?,
        Document::Bash => completions::render(command, Shell::Bash)?,
        Document::Zsh => completions::render(command, Shell::Zsh)?,
        Document::Fish => completions::render(command, Shell::Fish)?,
    };
    io::stdout().write_all(text.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
