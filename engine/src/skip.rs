//! The functions and files that `step` does not enter.

use anyhow::{Context, Result};
use regex::Regex;
use wavebreak_api::{Skip, SkipPattern, SourceLine};

/// Headers whose functions are, to a user, part of the language: `threadIdx.x` is two nested calls.
const RUNTIME_HEADERS: [&str; 3] = ["/include/hip/", "/__clang_hip_", "/__clang_cuda_"];

#[derive(Default)]
pub struct Skips {
    /// A function's name and its file's path must each match, where there is a pattern.
    rules: Vec<(Option<Regex>, Option<Regex>)>,
}

impl Skips {
    pub fn compile(skips: &[Skip]) -> Result<Skips> {
        let compile = |pattern: String| {
            Regex::new(&pattern).ok().with_context(|| format!("Invalid regular expression: {pattern}"))
        };
        let function = |pattern: &SkipPattern| match pattern {
            SkipPattern::Exact(name) => {
                compile(format!("^{}$", regex::escape(name.split('(').next().unwrap_or(name))))
            }
            SkipPattern::Matching(pattern) => compile(pattern.clone()),
        };
        let file = |pattern: &SkipPattern| {
            let tail = match pattern {
                SkipPattern::Exact(name) => regex::escape(name),
                SkipPattern::Matching(glob) => {
                    regex::escape(glob).replace(r"\*", "[^/]*").replace(r"\?", "[^/]")
                }
            };
            compile(format!("(^|/){tail}$"))
        };
        let rule = |skip: &Skip| {
            Ok((skip.function.as_ref().map(function).transpose()?, skip.file.as_ref().map(file).transpose()?))
        };
        Ok(Skips { rules: skips.iter().filter(|skip| skip.enabled).map(rule).collect::<Result<_>>()? })
    }

    pub fn covers(&self, function: &str, source: Option<&SourceLine>) -> bool {
        let path = source.map(|source| source.file.path.to_string_lossy()).unwrap_or_default();
        let matches =
            |pattern: &Option<Regex>, text| pattern.as_ref().is_none_or(|pattern| pattern.is_match(text));
        RUNTIME_HEADERS.iter().any(|header| path.contains(header))
            || self.rules.iter().any(|(name, file)| matches(name, function) && matches(file, &path))
    }
}
