//! The user's `config.toml`.

use anyhow::{Result, bail, ensure};

use super::toml_file::{self, Entry, canonical};
use super::{Keymap, Theme, environment};
use crate::tui::layout::Layouts;
use crate::user_files;

pub struct Config {
    pub theme: Theme,
    pub ascii: bool,
    pub mouse: bool,
    /// Breakpoints, watches, history and layout come back in the next run.
    pub remember: bool,
    pub layout: Option<String>,
    pub layouts: Layouts,
    pub keymap: Keymap,
}

impl Config {
    /// What is wrong goes to `problems`, and keeps its default.
    pub fn load(problems: &mut Vec<String>) -> Config {
        let mut config = Config {
            theme: Theme::load(Theme::default_name(), problems).unwrap_or_default(),
            ascii: !terminal_has_unicode(),
            mouse: true,
            remember: true,
            layout: None,
            layouts: Layouts::default(),
            keymap: Keymap::default(),
        };
        let path = user_files::config("config.toml");
        let mut entries = path.map_or_else(Vec::new, |path| toml_file::read(&path, problems));
        // `layout` may name one that is defined below it.
        entries.sort_by_key(|entry| entry.section != "layouts");
        for entry in entries {
            if let Err(error) = config.apply(&entry, problems) {
                problems.push(entry.problem(&error));
            }
        }
        config
    }

    fn apply(&mut self, entry: &Entry, problems: &mut Vec<String>) -> Result<()> {
        match (entry.section.as_str(), canonical(&entry.key).as_str()) {
            ("", "theme") => self.theme = Theme::load(entry.text()?, problems)?,
            ("", "ascii") => self.ascii = entry.switch()?,
            ("", "mouse") => self.mouse = entry.switch()?,
            ("", "remember") => self.remember = entry.switch()?,
            ("", "layout") => self.layout = Some(self.layouts.full_name(entry.text()?)?),
            ("keys", _) => self.keymap.bind(&entry.key, entry.text()?)?,
            ("layouts", _) => self.layouts.define(&entry.key, entry.text()?)?,
            (section, _) => {
                ensure!(section.is_empty(), "no section [{section}]; there are [keys] and [layouts]");
                bail!("no such setting; there are theme, ascii, mouse, remember and layout");
            }
        }
        Ok(())
    }
}

/// With no locale set, as in most containers, the terminal is taken to be a modern one.
fn terminal_has_unicode() -> bool {
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(environment);
    locale.is_none_or(|locale| locale.to_lowercase().replace('-', "").contains("utf8"))
}
