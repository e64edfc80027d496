//! The man page: `wavebreak.1`, with the options and sub-commands filled in.

use anyhow::Result;
use clap::Command;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

const TEMPLATE: &str = include_str!("wavebreak.1");

pub fn render(command: Command) -> Result<String> {
    let mut command = command.disable_help_subcommand(true);
    command.build();
    Ok(TEMPLATE
        .replace("@VERSION@", command.get_version().unwrap_or_default())
        .replace("@OPTIONS@\n", &options(&command)?)
        .replace("@SUBCOMMANDS@\n", &subcommands(&command)?))
}

fn subcommands(command: &Command) -> Result<String> {
    let mut text = String::new();
    for subcommand in command.get_subcommands().filter(|subcommand| !subcommand.is_hide_set()) {
        let name = subcommand.get_bin_name().unwrap_or_default();
        text += &Roff::new().control("SS", [name]).text([roman(about(subcommand))]).to_roff();
        for choice in subcommand.get_subcommands() {
            let mut item = Roff::new();
            text += &item
                .control("TP", [])
                .text([bold(choice.get_name())])
                .text([roman(about(choice))])
                .to_roff();
        }
        text += &options(subcommand)?;
    }
    Ok(text)
}

fn about(command: &Command) -> String {
    format!("{}.", command.get_about().cloned().unwrap_or_default())
}

/// clap's section, without its heading.
fn options(command: &Command) -> Result<String> {
    let mut section = Vec::new();
    Man::new(command.clone()).render_options_section(&mut section)?;
    let section = String::from_utf8(section)?;
    let items = section.split_once(".SH OPTIONS\n").map_or("", |(_, items)| items);
    // clap breaks the line twice before a list of values, which mandoc warns of.
    Ok(items.replace(".br\n\n.br\n", ".br\n"))
}
