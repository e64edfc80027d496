//! Which key does what, and how keys are spelled.

use std::fmt;

use anyhow::{Context, Result, bail};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::toml_file::canonical;
use crate::tui::action::{Action, definitions};

const NAMED_KEYS: [(&str, KeyCode); 17] = [
    ("Enter", KeyCode::Enter),
    ("Esc", KeyCode::Esc),
    ("Tab", KeyCode::Tab),
    ("Space", KeyCode::Char(' ')),
    ("Backspace", KeyCode::Backspace),
    ("Delete", KeyCode::Delete),
    ("Insert", KeyCode::Insert),
    ("Up", KeyCode::Up),
    ("Down", KeyCode::Down),
    ("Left", KeyCode::Left),
    ("Right", KeyCode::Right),
    ("Home", KeyCode::Home),
    ("End", KeyCode::End),
    ("Escape", KeyCode::Esc),
    ("Return", KeyCode::Enter),
    ("PageUp", KeyCode::PageUp),
    ("PageDown", KeyCode::PageDown),
];
const MODIFIERS: [(&str, KeyModifiers); 3] =
    [("Ctrl", KeyModifiers::CONTROL), ("Alt", KeyModifiers::ALT), ("Shift", KeyModifiers::SHIFT)];

/// A key with its modifiers, alone or after Ctrl-X.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chord {
    after_prefix: bool,
    code: KeyCode,
    modifiers: KeyModifiers,
}

impl Chord {
    pub fn new(key: KeyEvent, after_prefix: bool) -> Chord {
        let (code, modifiers) = match (key.code, key.modifiers) {
            // As in gdb, Ctrl-X a, Ctrl-X A and Ctrl-X Ctrl-A are one.
            (KeyCode::Char(letter), _) if after_prefix => {
                (KeyCode::Char(letter.to_ascii_lowercase()), KeyModifiers::NONE)
            }
            (KeyCode::Char(letter), held) if held.contains(KeyModifiers::CONTROL) => {
                (KeyCode::Char(letter.to_ascii_lowercase()), held - KeyModifiers::SHIFT)
            }
            (KeyCode::Char(letter), held) if held.contains(KeyModifiers::SHIFT) => {
                (KeyCode::Char(letter.to_ascii_uppercase()), held - KeyModifiers::SHIFT)
            }
            (KeyCode::BackTab, held) => (KeyCode::Tab, held | KeyModifiers::SHIFT),
            other => other,
        };
        Chord { after_prefix, code, modifiers }
    }

    pub fn is_after_prefix(self) -> bool {
        self.after_prefix
    }

    /// It types nothing and edits nothing, so it also works on the command line.
    pub fn works_while_typing(self) -> bool {
        self.after_prefix
            || matches!(
                self.code,
                KeyCode::F(_) | KeyCode::Esc | KeyCode::Tab | KeyCode::PageUp | KeyCode::PageDown
            )
            || self.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT)
    }

    /// Such as `F5`, `b`, `Alt+Shift+B`, `ctrl-t` or `Ctrl+X a`.
    fn parse(text: &str) -> Result<Chord> {
        let text = text.trim();
        let after_prefix =
            ["ctrl+x ", "ctrl-x ", "c-x "].iter().find(|&prefix| text.to_lowercase().starts_with(prefix));
        let mut rest = after_prefix.map_or(text, |prefix| text[prefix.len()..].trim_start());
        let mut modifiers = KeyModifiers::NONE;
        while let Some((word, after)) = rest.split_once(['+', '-']).filter(|(_, after)| !after.is_empty()) {
            modifiers |= match canonical(word).as_str() {
                "ctrl" | "control" | "c" => KeyModifiers::CONTROL,
                "alt" | "meta" | "m" => KeyModifiers::ALT,
                "shift" | "s" => KeyModifiers::SHIFT,
                _ => bail!("\"{word}\" is not Ctrl, Alt or Shift"),
            };
            rest = after.trim_start();
        }
        let code = match key_code(rest).context("no such key; write F5, b, Ctrl+T, Alt+Shift+B or PageUp")? {
            KeyCode::Char(letter) if !modifiers.is_empty() => KeyCode::Char(letter.to_ascii_lowercase()),
            code => code,
        };
        Ok(Chord::new(KeyEvent::new(code, modifiers), after_prefix.is_some()))
    }
}

fn key_code(name: &str) -> Option<KeyCode> {
    let named =
        NAMED_KEYS.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, code)| code);
    let function =
        name.strip_prefix(['f', 'F']).and_then(|number| number.parse().ok()).filter(|n| (1..=24).contains(n));
    named.or(function.map(KeyCode::F)).or(name.parse().ok().map(KeyCode::Char))
}

impl fmt::Display for Chord {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        if self.after_prefix {
            formatter.write_str("Ctrl+X ")?;
        }
        for (name, _) in MODIFIERS.iter().filter(|(_, modifier)| self.modifiers.contains(*modifier)) {
            write!(formatter, "{name}+")?;
        }
        match (NAMED_KEYS.into_iter().find(|&(_, code)| code == self.code), self.code) {
            (Some((name, _)), _) => formatter.write_str(name),
            (_, KeyCode::Char(letter)) if self.modifiers.is_empty() => write!(formatter, "{letter}"),
            (_, KeyCode::Char(letter)) if letter.is_uppercase() => write!(formatter, "Shift+{letter}"),
            (_, KeyCode::Char(letter)) => write!(formatter, "{}", letter.to_ascii_uppercase()),
            (_, code) => write!(formatter, "{code}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Binding {
    Action(Action),
    /// A command line of the user's own.
    Command(String),
}

pub struct Keymap {
    bindings: Vec<(Chord, Binding)>,
}

impl Default for Keymap {
    fn default() -> Keymap {
        let bindings = definitions().flat_map(|definition| {
            let chord = |key: &&str| Chord::parse(key).expect("the default keys are valid");
            definition.keys.iter().map(move |key| (chord(key), Binding::Action(definition.action)))
        });
        Keymap { bindings: bindings.collect() }
    }
}

impl Keymap {
    /// `target` is an action's name, `:` and a command, or `none`.
    pub fn bind(&mut self, key: &str, target: &str) -> Result<()> {
        let chord = Chord::parse(key)?;
        if ["Ctrl+C", "Ctrl+X"].contains(&&*chord.to_string()) {
            bail!("this key cannot be bound");
        }
        let name = canonical(target);
        let binding =
            match (target.strip_prefix(':'), definitions().find(|definition| definition.name == name)) {
                (Some(command), _) => Some(Binding::Command(command.trim().into())),
                (_, Some(definition)) => Some(Binding::Action(definition.action)),
                _ if name == "none" => None,
                _ => bail!("no action \"{target}\"; for a command write \":{target}\""),
            };
        self.bindings.retain(|(bound, _)| *bound != chord);
        self.bindings.splice(..0, binding.map(|binding| (chord, binding)));
        Ok(())
    }

    pub fn binding(&self, chord: Chord) -> Option<&Binding> {
        self.bindings.iter().find(|(bound, _)| *bound == chord).map(|(_, binding)| binding)
    }

    pub fn chords(&self, action: Action) -> impl Iterator<Item = Chord> {
        self.bindings
            .iter()
            .filter(move |(_, binding)| *binding == Binding::Action(action))
            .map(|(chord, _)| *chord)
    }

    /// The key to name in a sentence.
    pub fn key_for(&self, action: Action) -> String {
        self.chords(action).next().map_or("(unbound)".into(), |chord| chord.to_string())
    }

    /// The keys that can follow Ctrl-X, each with the name of what it does.
    pub fn after_prefix(&self) -> impl Iterator<Item = (Chord, &str)> {
        self.bindings.iter().filter(|(chord, _)| chord.after_prefix).filter_map(|(chord, binding)| {
            let name = match binding {
                Binding::Action(action) => {
                    definitions().find(|definition| definition.action == *action)?.name
                }
                Binding::Command(command) => command,
            };
            Some((Chord { after_prefix: false, ..*chord }, name))
        })
    }

    pub fn commands(&self) -> impl Iterator<Item = (Chord, &str)> {
        self.bindings.iter().filter_map(|(chord, binding)| match binding {
            Binding::Command(command) => Some((*chord, command.as_str())),
            Binding::Action(_) => None,
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn default_keys_are_distinct_and_spelled_as_they_are_shown() {
        let mut seen = HashSet::new();
        for key in definitions().flat_map(|definition| definition.keys) {
            assert_eq!(Chord::parse(key).unwrap().to_string(), *key);
            assert!(seen.insert(key), "{key} is bound twice");
        }
    }

    #[test]
    fn other_spellings_mean_the_same() {
        for (written, shown) in
            [("CTRL-t", "Ctrl+T"), ("alt+shift+b", "Alt+Shift+B"), ("f5", "F5"), ("C-x A", "Ctrl+X a")]
        {
            assert_eq!(Chord::parse(written).unwrap().to_string(), shown);
        }
    }
}
