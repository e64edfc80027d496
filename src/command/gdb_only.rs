//! gdb's commands that are not in our table: settings that change nothing here, and the ones we lack.
//!
//! The table is searched first, so an entry here loses its force once the command is added there.

use anyhow::{Result, bail};

use super::Interpreter;

/// Accepted with any value, and so is whatever is below them, such as `set style enabled`.
#[rustfmt::skip]
const WITHOUT_EFFECT: &[&str] = &[
    "auto-load", "auto-solib-add", "backtrace past-entry", "backtrace past-main",
    "breakpoint always-inserted", "breakpoint auto-hw", "charset", "complaints", "debug", "demangle-style",
    "dprintf-style", "editing", "exec-done-display", "extended-prompt",
    "filename-display", "height", "history", "host-charset", "index-cache", "interactive-mode",
    "libthread-db-search-path", "logging debugredirect", "max-completions", "max-user-call-depth",
    "max-value-size", "mi-async", "overload-resolution", "pagination", "print array",
    "print asm-demangle", "print demangle", "print entry-values",
    "print frame-arguments", "print inferior-events", "print max-depth",
    "print sevenbit-strings", "print symbol", "print symbol-filename",
    "print symbol-loading", "print union", "print vtbl", "python", "remotetimeout", "style", "target-async",
    "startup-quietly", "target-charset", "target-wide-charset", "tui", "unwindonsignal", "verbose", "width",
];

/// Accepted with the values that describe what we do anyway.
const FIXED: &[(&str, &[&str])] = &[
    ("disable-randomization", &["on"]),
    ("non-stop", &["off"]),
    ("radix", &["10"]),
    ("startup-with-shell", &["on"]),
    ("step-mode", &["off"]),
];

/// Each with the nearest command that we have.
const LACKING: &[(&str, &str)] = &[
    ("add-inferior", "file"),
    ("add-symbol-file", "file"),
    ("append", "dump binary memory"),
    ("checkpoint", "run"),
    ("compile", "print"),
    ("demangle", "print"),
    ("disconnect", "kill"),
    ("dump binary value", "dump binary memory"),
    ("dump value", "dump binary memory"),
    ("edit", "shell"),
    ("exec-file", "file"),
    ("guile", "define"),
    ("info auxv", "shell"),
    ("info files", "info sharedlibrary"),
    ("info float", "info all-registers"),
    ("info macro", "print"),
    ("info scope", "info locals"),
    ("info target", "info sharedlibrary"),
    ("info vector", "info all-registers"),
    ("info vtbl", "print"),
    ("interpreter-exec", "source"),
    ("interrupt", "kill"),
    ("macro", "define"),
    ("maintenance", "info"),
    ("path", "set environment"),
    ("python", "define"),
    ("record", "run"),
    ("restore", "set variable"),
    ("reverse-continue", "run"),
    ("reverse-finish", "up"),
    ("reverse-next", "run"),
    ("reverse-step", "run"),
    ("reverse-stepi", "run"),
    ("set can-use-hw-watchpoints", "watch"),
    ("set exec-wrapper", "set environment"),
    ("sharedlibrary", "info sharedlibrary"),
    ("show commands", "help"),
    ("show values", "print"),
    ("symbol-file", "file"),
    ("target", "run"),
    ("trace", "commands"),
];

enum Known<'a> {
    /// With the values that it may have, unless any will do.
    Setting {
        name: &'static str,
        only: Option<&'static [&'static str]>,
        new_value: Option<&'a str>,
    },
    Lacking {
        name: &'static str,
        nearest: &'static str,
    },
}

pub fn knows(line: &str) -> bool {
    recognise(line).is_some()
}

/// Does nothing unless [`knows`] holds.
pub fn answer(interpreter: &mut Interpreter, line: &str) -> Result<()> {
    match recognise(line) {
        Some(Known::Lacking { name, nearest }) => {
            bail!("gdb's \"{name}\" is not in wavebreak.  The nearest command is \"{nearest}\".")
        }
        Some(Known::Setting { name, only: Some(values), new_value: Some(value) })
            if !values.contains(&value) =>
        {
            let instead =
                if name == "radix" { "  For output alone there is \"set output-radix\"." } else { "" };
            bail!("wavebreak cannot set {name} to \"{value}\"; it is always {}.{instead}", values[0])
        }
        Some(Known::Setting { name, new_value: Some(value), .. }) => {
            interpreter.preferences.without_effect.insert(name.into(), value.into());
        }
        Some(Known::Setting { name, only: Some(values), .. }) => {
            interpreter.say(format!("\"{name}\" is always {}.", values[0]))
        }
        Some(Known::Setting { name, .. }) => {
            let value = interpreter.preferences.without_effect.get(name).map_or("not set", String::as_str);
            interpreter.say(format!("\"{name}\" is {value}, and has no effect in wavebreak."));
        }
        None => {}
    }
    Ok(())
}

fn recognise(line: &str) -> Option<Known<'_>> {
    let any_value = WITHOUT_EFFECT.iter().map(|&name| (name, None));
    let mut settings = any_value.chain(FIXED.iter().map(|&(name, values)| (name, Some(values))));
    let setting = settings.find_map(|(name, only)| {
        // `set width = 3` is about the program's variable.
        let set = after_words(line, &format!("set {name}")).filter(|value| !value.starts_with('=')).map(Some);
        let new_value = set.or(after_words(line, &format!("show {name}")).map(|_| None))?;
        Some(Known::Setting { name, only, new_value })
    });
    let is_meant = |name: &str| after_words(line, name).is_some_and(|rest| !rest.starts_with('='));
    let lacking = LACKING.iter().find(|(name, _)| is_meant(name));
    setting.or(lacking.map(|&(name, nearest)| Known::Lacking { name, nearest }))
}

/// What follows in `line`, if its first words are those of `name` or abbreviate them.
fn after_words<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    name.split(' ').try_fold(line.trim(), |rest, word| {
        let (typed, rest) = rest.split_at(rest.find([' ', '\t', '/']).unwrap_or(rest.len()));
        let abbreviates = match typed {
            "i" | "in" | "inf" => word == "info",
            _ => typed.len() > 1 && word.starts_with(typed),
        };
        abbreviates.then_some(rest.trim_start())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::command::table;

    #[test]
    fn each_nearest_command_exists() {
        for (_, nearest) in LACKING {
            assert_eq!(table::find(nearest).unwrap().0.name, *nearest);
        }
    }
}
