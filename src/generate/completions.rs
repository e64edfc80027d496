//! Completions for bash, zsh and fish.
//!
//! clap's scripts for zsh and fish take the first word for a sub-command. Ours may be a program too, with
//! options after it, so each is adapted.

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, Resettable};
use clap::{Arg, Command};
use clap_complete::Shell;
use wavebreak_sim::Architecture;

const NAME: &str = "wavebreak";

pub fn render(command: Command, shell: Shell) -> Result<String> {
    let subcommands = offered_subcommands(&command);
    let names: Vec<_> = subcommands.iter().map(Command::get_name).collect();
    let debugger = offered(&command);
    let whole = debugger.clone().subcommands(&subcommands);
    match shell {
        Shell::Zsh => zsh(debugger, Command::new(NAME).subcommands(&subcommands), &names),
        Shell::Fish => fish(whole, &names),
        _ => script(whole, shell, NAME),
    }
}

/// The command with its visible arguments, freed of the rules that name others.
fn offered(command: &Command) -> Command {
    let freed = |argument: &Arg| {
        let argument = argument.clone().requires(Resettable::Reset).conflicts_with(Resettable::Reset);
        match argument.get_long() {
            Some("arch") => {
                argument.value_parser(PossibleValuesParser::new(Architecture::ALL.map(Architecture::name)))
            }
            _ => argument,
        }
    };
    // The options that `demo` passes on would hide its sub-commands.
    let is_offered = |argument: &&Arg| {
        !(argument.is_hide_set() || argument.is_trailing_var_arg_set() && command.has_subcommands())
    };
    // clap takes only names that live for ever.
    Command::new(&*String::from(command.get_name()).leak())
        .about(command.get_about().cloned().unwrap_or_default())
        .version(command.get_version().map(|_| env!("CARGO_PKG_VERSION")))
        .disable_help_subcommand(true)
        .args(command.get_arguments().filter(is_offered).map(freed))
}

fn offered_subcommands(command: &Command) -> Vec<Command> {
    let visible = command.get_subcommands().filter(|subcommand| !subcommand.is_hide_set());
    visible.map(|subcommand| offered(subcommand).subcommands(offered_subcommands(subcommand))).collect()
}

fn script(mut command: Command, shell: Shell, name: &str) -> Result<String> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, name, &mut script);
    Ok(String::from_utf8(script)?)
}

/// One function for the debugger's arguments, one for the sub-commands, and a choice between them.
fn zsh(debugger: Command, subcommands: Command, names: &[&str]) -> Result<String> {
    let functions = |command, name: &str| -> Result<String> {
        let script = script(command, Shell::Zsh, name)?;
        let body = script.split_once('\n').and_then(|(_, rest)| rest.split_once("if [ \"$funcstack"));
        Ok(body.context("the script for zsh has an unknown form")?.0.into())
    };
    let (debugger, subcommands) =
        (functions(debugger, "wavebreak_debug")?, functions(subcommands, "wavebreak_sub")?);
    // With two colons, zsh offers no options after the program.
    let debugger = debugger.replace("'*::", "'*:");
    let names = names.join("|");
    Ok(format!(
        r#"#compdef wavebreak
{debugger}{subcommands}
_wavebreak() {{
    if ((CURRENT > 2)) && [[ $words[2] == ({names}) ]]; then
        _wavebreak_sub "$@"
    else
        local ret=1
        ((CURRENT == 2)) && _wavebreak_sub_commands && ret=0
        _wavebreak_debug "$@" || return ret
    fi
}}

if [[ $funcstack[1] == _wavebreak ]]; then
    _wavebreak "$@"
else
    compdef _wavebreak wavebreak
fi
"#
    ))
}

fn fish(command: Command, names: &[&str]) -> Result<String> {
    const AT_FIRST_WORD: &str = "-n \"__fish_wavebreak_needs_command\"";
    let in_debugger = format!("-n \"not __fish_seen_subcommand_from {}\"", names.join(" "));
    // Files are offered beside the sub-commands, and options after the program too.
    Ok(script(command, Shell::Fish, NAME)?
        .replace(&format!("{AT_FIRST_WORD} -f -a"), &format!("{AT_FIRST_WORD} -F -a"))
        .replace(&format!("{AT_FIRST_WORD} -s "), &format!("{in_debugger} -s "))
        .replace(&format!("{AT_FIRST_WORD} -l "), &format!("{in_debugger} -l ")))
}
