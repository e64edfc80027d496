//! Completes a command line: commands, files, symbols, members and registers.

use std::fs;

use wavebreak_api::request::{GetLanguage, ListNames, SearchSymbols, SearchSymbolsAmong};
use wavebreak_api::{Language, ModuleChoice, NameKind, SymbolKind};
use wavebreak_engine::Engine;

use super::arguments::parse_path;
use super::definitions::Definitions;
use super::entry::Completion;
use super::{Selection, table};
use crate::text::clean;

const MOST_CANDIDATES: usize = 200;
/// Where a place is looked for when nothing of the program's own matches.
const EVERYDAY_LIBRARIES: [&str; 3] = ["libamdhip64", "libOpenCL", "libc."];

/// Each candidate replaces the line from byte `start` on.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Completions {
    pub start: usize,
    pub candidates: Vec<String>,
}

impl Completions {
    pub fn may_be_incomplete(&self) -> bool {
        self.candidates.len() >= MOST_CANDIDATES
    }
}

/// For use from any thread. It may wait for the engine.
#[derive(Clone)]
pub struct Completer {
    engine: Engine,
    selection: Selection,
    definitions: Definitions,
}

impl Completer {
    pub(super) fn new(engine: Engine, selection: Selection, definitions: Definitions) -> Completer {
        Completer { engine, selection, definitions }
    }

    /// `line` is the text before the cursor.
    pub fn complete(&self, line: &str) -> Completions {
        let (stem, mut candidates) = self.in_command(line);
        candidates.retain(|candidate| {
            candidate.starts_with(stem) && clean(candidate) == *candidate && !candidate.contains('\n')
        });
        candidates.sort();
        candidates.dedup();
        candidates.truncate(MOST_CANDIDATES);
        Completions { start: line.len() - stem.len(), candidates }
    }

    /// This and the others below give the end of `line` that is being completed, and what it may become.
    fn in_command<'a>(&self, line: &'a str) -> (&'a str, Vec<String>) {
        let word = last_part(line, |c| !c.is_whitespace());
        let before = &line[..line.len() - word.len()];
        let sub_commands = |parent| table::children(parent).map(|command| command.split_name().1.to_string());
        if before.trim().is_empty() {
            return (word, sub_commands("").chain(self.definitions.names()).collect());
        }
        let expanded = self.definitions.expand_alias(before);
        let Ok((command, arguments)) = table::find(&expanded) else { return (word, Vec::new()) };
        let named: Vec<_> = sub_commands(command.name).filter(|name| name.starts_with(word)).collect();
        match command.completion {
            _ if arguments.is_empty() && !named.is_empty() => (word, named),
            Completion::Nothing => (word, Vec::new()),
            Completion::Command => {
                self.in_command(line.trim_start().trim_start_matches(|c: char| !c.is_whitespace()))
            }
            Completion::Words(words) => (word, words.iter().map(|word| word.to_string()).collect()),
            Completion::Path => in_path(word),
            Completion::Place if !word.starts_with('*') && !before.contains(" if ") => self.in_place(word),
            Completion::Place | Completion::Expression => self.in_expression(line),
        }
    }

    fn in_place<'a>(&self, word: &'a str) -> (&'a str, Vec<String>) {
        let in_file = word.split_once(':').filter(|(file, _)| file.contains('.'));
        let stem = in_file.map_or(word, |(_, function)| function);
        let mut names =
            self.symbols(&[SymbolKind::Function, SymbolKind::Kernel], &format!("^{}", regex::escape(stem)));
        if in_file.is_none() {
            // Among thousands, two letters would crowd out the program's own names.
            let of_apis = (stem.len() > 2).then(wavebreak_calls::FunctionId::all).into_iter().flatten();
            names.extend(of_apis.map(|id| id.name()).filter(|name| name.starts_with(stem)).map(String::from));
            for file in self.symbols(&[SymbolKind::SourceFile], &format!("(^|/){}", regex::escape(stem))) {
                names.extend(file.rsplit('/').next().map(String::from).into_iter().chain([file.clone()]));
            }
        }
        (stem, names)
    }

    fn in_expression<'a>(&self, line: &'a str) -> (&'a str, Vec<String>) {
        let stem = last_part(line, |c| c.is_alphanumeric() || "_:".contains(c));
        let before = &line[..line.len() - stem.len()];
        let is_fortran =
            || self.engine.call(GetLanguage { focus: self.selection.focus() }) == Ok(Language::Fortran);
        let of_fortran = || before.strip_suffix('%').filter(|_| is_fortran());
        let names = match before.strip_suffix('.').or(before.strip_suffix("->")).or_else(of_fortran) {
            Some(owner) => self.names(NameKind::MemberOf(last_operand(owner).into())),
            None if before.ends_with('$') => self.names(NameKind::Dollar),
            None if stem.is_empty() => self.names(NameKind::Local),
            None => {
                let kinds = [SymbolKind::Variable, SymbolKind::Function, SymbolKind::Type];
                [self.names(NameKind::Local), self.symbols(&kinds, &format!("^{}", regex::escape(stem)))]
                    .concat()
            }
        };
        (stem, names)
    }

    /// Never in all libraries: ROCm brings LLVM along, whose names take many seconds to demangle.
    fn symbols(&self, kinds: &[SymbolKind], pattern: &str) -> Vec<String> {
        let among = |modules: ModuleChoice| -> Vec<String> {
            let search = |&kind| {
                let search = SearchSymbols { kind, pattern: pattern.into(), limit: MOST_CANDIDATES };
                self.engine.call(SearchSymbolsAmong { modules: modules.clone(), search })
            };
            kinds.iter().flat_map(search).flatten().map(|symbol| symbol.name).collect()
        };
        let own = among(ModuleChoice::Own);
        if own.is_empty() && kinds.contains(&SymbolKind::Kernel) {
            return among(ModuleChoice::Libraries(EVERYDAY_LIBRARIES.map(String::from).into()));
        }
        own
    }

    fn names(&self, kind: NameKind) -> Vec<String> {
        self.engine.call(ListNames { focus: self.selection.focus(), kind }).unwrap_or_default()
    }
}

fn in_path(word: &str) -> (&str, Vec<String>) {
    let stem = last_part(word, |c| c != '/');
    let directory = parse_path(&word[..word.len() - stem.len()]).unwrap_or(".".into());
    let names = fs::read_dir(directory).into_iter().flatten().flatten().filter_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        // `shell` and `run` hand the line to a shell, to which a file's name must stay a name.
        let is_plain = name.chars().all(|c| c.is_alphanumeric() || "._-+,@%=".contains(c));
        let is_hidden = name.starts_with('.') && stem.is_empty();
        (is_plain && !is_hidden).then(|| if entry.path().is_dir() { name + "/" } else { name })
    });
    (stem, names.collect())
}

/// The longest end of `text` whose characters all belong.
fn last_part(text: &str, belongs: impl FnMut(char) -> bool) -> &str {
    &text[text.trim_end_matches(belongs).len()..]
}

/// `a[i].b->c` of `1+a[i].b->c`.
fn last_operand(text: &str) -> &str {
    let (mut depth, mut following) = (0usize, ' ');
    last_part(text, |character| {
        let in_arrow = std::mem::replace(&mut following, character) == '>' && character == '-';
        match character {
            ']' | ')' => depth += 1,
            '[' | '(' if depth > 0 => depth -= 1,
            _ => return depth > 0 || in_arrow || character.is_alphanumeric() || "_.:$>%".contains(character),
        }
        true
    })
}
