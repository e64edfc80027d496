//! Colours source lines: C, C++, HIP and OpenCL alike, and Fortran.
//!
//! Lines are coloured one by one as they come into view, so a file of any size shows at once.

use std::path::Path;
use std::sync::LazyLock;

use ratatui::style::Style;
use regex::Regex;

use super::row::{Row, expand_tabs};
use super::settings::Theme;

/// The rest of a longer line is left plain.
const MOST_LINE_BYTES: usize = 2000;

struct Grammar {
    /// Finds the next comment, string, directive, number or word.
    token: LazyLock<Regex>,
    keywords: &'static str,
    types: &'static str,
    /// What a GPU language adds.
    built_ins: &'static str,
}

static C_FAMILY: Grammar = Grammar {
    token: LazyLock::new(|| {
        token_pattern(r#"//.*|/\*.*?(?:\*/|$)|"(?:\\.|[^"])*"?|'(?:\\.|[^'])*'|^ *# *[a-z]+(?: *<[^>]*>)?"#)
    }),
    keywords: "alignas alignof asm auto break case catch class co_await co_return co_yield concept const \
        const_cast consteval constexpr constinit continue decltype default delete do dynamic_cast else enum \
        explicit extern false final for friend goto if inline mutable namespace new noexcept nullptr operator \
        override private protected public register reinterpret_cast requires restrict return sizeof static \
        static_assert static_cast struct switch template this thread_local throw true try typedef typeid \
        typename union using virtual volatile while",
    types: "bool char dim3 double float half int long short signed uchar uint ulong unsigned ushort void",
    built_ins: "threadIdx blockIdx blockDim gridDim warpSize __global__ __device__ __host__ __shared__ \
        __constant__ __managed__ __restrict__ __forceinline__ __launch_bounds__ __syncthreads kernel __kernel \
        __global __local __constant __private",
};

static FORTRAN: Grammar = Grammar {
    token: LazyLock::new(|| token_pattern(r#"!.*|"[^"]*"?|'[^']*'?|^ *# *[a-z]+"#)),
    keywords: "allocatable allocate associate block call case close common concurrent contains continue cycle \
        data deallocate dimension do elemental else elseif elsewhere end enddo endif exit external forall \
        format function goto if implicit in inout intent interface module none only open optional out \
        parameter pointer print private procedure program public pure read recursive result return save \
        select stop subroutine target then use value where while write",
    types: "character class complex double integer logical precision real type",
    built_ins: "",
};

fn token_pattern(own: &str) -> Regex {
    let number_or_word = r"[0-9](?:[eEpPdD][-+]|[0-9A-Za-z_.'])*|[A-Za-z_][A-Za-z0-9_]*";
    Regex::new(&format!("{own}|{number_or_word}")).expect("the pattern is valid")
}

#[derive(Clone, Copy, PartialEq)]
enum Language {
    CFamily,
    Fortran,
    /// A letter in the first column starts a comment.
    FixedFormFortran,
}

pub struct Listing {
    language: Language,
    lines: Vec<String>,
    starts_in_comment: Vec<bool>,
}

impl Listing {
    pub fn new(path: &Path, lines: Vec<String>) -> Listing {
        let language = match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "f" | "for" | "f77" => Language::FixedFormFortran,
            "f90" | "f95" | "f03" | "f08" | "f18" => Language::Fortran,
            _ => Language::CFamily,
        };
        let mut in_comment = false;
        let starts_in_comment = lines.iter().map(|line| {
            let starts = in_comment;
            in_comment = language == Language::CFamily && ends_in_comment(line, starts);
            starts
        });
        Listing { language, starts_in_comment: starts_in_comment.collect(), lines }
    }

    pub fn len(&self) -> usize {
        self.lines.len()
    }

    /// Lines count from 1.
    pub fn line(&self, number: u32) -> Option<&str> {
        self.lines.get(number.checked_sub(1)? as usize).map(|line| line.trim_end())
    }

    pub fn row(&self, number: u32, theme: &Theme) -> Option<Row> {
        let line = expand_tabs(self.line(number)?, 0);
        let (grammar, comment_end) = match self.language {
            Language::CFamily if self.starts_in_comment[number as usize - 1] => {
                (&C_FAMILY, line.find("*/").map_or(line.len(), |end| end + 2))
            }
            Language::CFamily => (&C_FAMILY, 0),
            Language::FixedFormFortran if line.starts_with(['c', 'C', '*']) => (&FORTRAN, line.len()),
            _ => (&FORTRAN, 0),
        };
        let (comment, code) = line.split_at(comment_end);
        let mut row = Row::of(comment, theme.comment);
        let mut done = 0;
        for token in grammar.token.find_iter(code).take_while(|token| token.start() < MOST_LINE_BYTES) {
            row.push(&code[done..token.start()], Style::new());
            done = token.end();
            row.push(token.as_str(), self.style(grammar, token.as_str(), &code[done..], theme));
        }
        Some(row.plain(&code[done..]))
    }

    fn style(&self, grammar: &Grammar, token: &str, rest: &str, theme: &Theme) -> Style {
        let is_c = self.language == Language::CFamily;
        let among = |words: &str, token: &str| {
            words.split(' ').any(|word| word == token || !is_c && word.eq_ignore_ascii_case(token))
        };
        let without_vector_size = token.trim_end_matches(|letter: char| letter.is_ascii_digit());
        match token.as_bytes() {
            [b'!', b'$', ..] | [b'#' | b' ', ..] => theme.directive,
            [b'/' | b'!', ..] => theme.comment,
            [b'"' | b'\'', ..] => theme.string,
            [b'0'..=b'9', ..] => theme.number,
            _ if among(grammar.keywords, token) => theme.keyword,
            _ if among(grammar.built_ins, token) => theme.directive,
            _ if among(grammar.types, without_vector_size) || is_c && token.ends_with("_t") => {
                theme.type_name
            }
            _ if is_c && (rest.starts_with('(') || rest.starts_with("<<<")) => theme.function,
            _ => Style::new(),
        }
    }
}

fn ends_in_comment(line: &str, starts_in_comment: bool) -> bool {
    let code = match line.split_once("*/") {
        _ if !starts_in_comment => line,
        Some((_, code)) => code,
        None => return true,
    };
    let is_open = |token: &str| token.strip_prefix("/*").is_some_and(|comment| !comment.ends_with("*/"));
    code.contains("/*") && C_FAMILY.token.find_iter(code).last().is_some_and(|token| is_open(token.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The pieces of the last line that have the style which `pick` chooses.
    fn styled(file: &str, text: &str, pick: fn(&mut Theme) -> &mut Style) -> Vec<String> {
        let mut theme = Theme::default();
        let marked = Style::new().fg(ratatui::style::Color::Red);
        *pick(&mut theme) = marked;
        let listing = Listing::new(Path::new(file), text.lines().map(String::from).collect());
        let row = listing.row(listing.len() as u32, &theme).unwrap();
        let pieces = row.spans().iter().filter(|span| span.style == marked && !span.content.is_empty());
        pieces.map(|span| span.content.to_string()).collect()
    }

    #[test]
    fn each_language_has_its_words() {
        let kernel = "__global__ void f(float4 *p) { if (threadIdx.x) return; }";
        assert_eq!(styled("a.hip", kernel, |theme| &mut theme.directive), ["__global__", "threadIdx"]);
        assert_eq!(styled("a.hip", kernel, |theme| &mut theme.type_name), ["void", "float4"]);
        assert_eq!(styled("a.cl", "__kernel void f(__global int *p)", |theme| &mut theme.directive).len(), 2);
        assert_eq!(styled("a.F90", "END DO ! do", |theme| &mut theme.keyword), ["END", "DO"]);
        assert_eq!(styled("a.f", "C if", |theme| &mut theme.comment), ["C if"]);
    }

    #[test]
    fn comments_span_lines_but_do_not_start_in_strings() {
        assert_eq!(styled("a.c", "/* a\nb */ c; // d", |theme| &mut theme.comment), ["b */", "// d"]);
        assert_eq!(styled("a.c", "f(\"/*\");\nb", |theme| &mut theme.comment), [""; 0]);
    }
}
