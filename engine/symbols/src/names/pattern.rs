//! Matches a name that a user typed against the program's, by gdb's rules.

use super::{ANONYMOUS_NAMESPACE, NameHash, OPERATOR, is_word_byte, starts_with_operator};

/// Namespaces whose members are also members of the one around them.
const TRANSPARENT_NAMESPACES: [&str; 5] = [ANONYMOUS_NAMESPACE, "__cxx11", "__1", "_V2", "__fs"];
const OPERATOR_SYMBOLS: [&str; 17] = [
    "<=>",
    "<<=",
    ">>=",
    "->*",
    "()",
    "[]",
    "<<",
    ">>",
    "<=",
    ">=",
    "->",
    "<",
    ">",
    " new[]",
    " delete[]",
    " new []",
    " delete []",
];

/// A name split at its `::`, such as `ns::Matrix<int>::at(int) const`.
pub(crate) struct Name<'a> {
    is_rooted: bool,
    /// Never empty.
    parts: Vec<&'a str>,
    /// From the opening parenthesis on.
    parameters: Option<&'a str>,
}

impl<'a> Name<'a> {
    pub(crate) fn parse(text: &'a str) -> Name<'a> {
        let text = text.trim();
        let mut rest = text.strip_prefix("::").unwrap_or(text);
        let mut name = Name { is_rooted: rest.len() < text.len(), parts: Vec::new(), parameters: None };
        loop {
            let (part, after) = rest.split_at(part_length(rest));
            name.parts.push(part.trim());
            // Parameters in the middle belong to a function that encloses the name.
            let (parameters, after) = after.split_at(length_before(after, &["::"]));
            match after.strip_prefix("::") {
                Some(next) => rest = next.trim_start(),
                None => return Name { parameters: Some(parameters).filter(|it| !it.is_empty()), ..name },
            }
        }
    }

    pub(crate) fn last(&self) -> &'a str {
        self.parts[self.parts.len() - 1]
    }

    /// The name of the scope that holds it.
    pub(crate) fn scope(&self) -> Option<String> {
        (self.parts.len() > 1).then(|| self.parts[..self.parts.len() - 1].join("::"))
    }

    pub(crate) fn hash(&self) -> NameHash {
        NameHash::of(stem(self.last()).as_bytes())
    }

    /// What the name of an entry that it selects starts with; `None` for an operator, whose spelling varies.
    pub(crate) fn stem(&self) -> Option<&'a str> {
        Some(stem(self.last())).filter(|stem| !stem.is_empty() && !starts_with_operator(stem.as_bytes()))
    }

    pub(crate) fn has_parameters(&self) -> bool {
        self.parameters.is_some()
    }

    /// An identifier that every linkage name for it must contain; empty if there is none.
    pub(crate) fn identifier(&self) -> &'a str {
        let part = self.parts.iter().rev().find(|part| !starts_with_operator(part.as_bytes()));
        part.map_or("", |part| stem(part).trim_start_matches('~'))
    }

    /// The same as mangling writes it, after its length.
    pub(crate) fn mangled_identifier(&self) -> String {
        match self.identifier() {
            "" => String::new(),
            identifier => format!("{}{identifier}", identifier.len()),
        }
    }

    /// As `break` matches: leading scopes, template arguments and parameters may be left out.
    pub(crate) fn selects(&self, candidate: &Name) -> bool {
        self.matches_parts(candidate, self.is_rooted) && self.accepts_parameters(candidate)
    }

    /// As an expression matches: every scope must be given, and a type's template arguments too.
    pub(crate) fn names(&self, candidate: &Name) -> bool {
        let has_arguments = |name: &Name| name.last().ends_with('>');
        self.matches_parts(candidate, true) && has_arguments(self) == has_arguments(candidate)
    }

    pub(crate) fn accepts_parameters(&self, candidate: &Name) -> bool {
        let Some(wanted) = self.parameters else { return true };
        let Some(found) = candidate.parameters else { return false };
        let [wanted, found] = [wanted, found].map(|list| words(&list.replace("(void)", "()")));
        found == wanted || found.strip_suffix(&["const".to_owned()]) == Some(&wanted)
    }

    fn matches_parts(&self, candidate: &Name, from_root: bool) -> bool {
        let mut wanted = self.parts.iter().rev().peekable();
        for found in candidate.parts.iter().rev() {
            if wanted.peek().is_none() && !from_root {
                return true;
            }
            if wanted.next_if(|part| part_matches(part, found)).is_none()
                && !TRANSPARENT_NAMESPACES.contains(found)
            {
                return false;
            }
        }
        wanted.peek().is_none()
    }
}

fn part_matches(wanted: &str, found: &str) -> bool {
    if wanted == found {
        return true;
    }
    let arguments =
        |part: &str| part[stem(part).len()..].find('<').map(|at| words(&part[stem(part).len() + at..]));
    words(stem(wanted)) == words(stem(found))
        && arguments(wanted).is_none_or(|it| Some(it) == arguments(found))
}

/// A part without its template arguments and ABI tags.
fn stem(part: &str) -> &str {
    let skip = operator_length(part);
    part[..part[skip..].find(['<', '[']).map_or(part.len(), |end| skip + end)].trim_end()
}

/// The length of a leading `operator<` or the like, whose brackets do not nest.
fn operator_length(text: &str) -> usize {
    if !starts_with_operator(text.as_bytes()) {
        return 0;
    }
    let rest = &text[OPERATOR.len()..];
    let length =
        |rest: &str| OPERATOR_SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol)).map(|it| it.len());
    let spaces = rest.len() - rest.trim_start().len();
    OPERATOR.len() + length(rest).or_else(|| Some(spaces + length(rest.trim_start())?)).unwrap_or(0)
}

fn part_length(text: &str) -> usize {
    if text.starts_with(ANONYMOUS_NAMESPACE) {
        return ANONYMOUS_NAMESPACE.len();
    }
    let skip = operator_length(text);
    // A conversion operator's type may have scopes of its own.
    let ends: &[&str] = if skip > 0 { &["("] } else { &["(", "::"] };
    skip + length_before(&text[skip..], ends)
}

/// The length of the text before the first of `ends` that no brackets enclose.
fn length_before(text: &str, ends: &[&str]) -> usize {
    let mut depth = 0usize;
    for (index, character) in text.char_indices() {
        match character {
            _ if depth == 0 && ends.iter().any(|end| text[index..].starts_with(end)) => return index,
            '<' | '(' | '[' | '{' => depth += 1,
            '>' | ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    text.len()
}

/// The text's tokens in a form that makes `const char *` equal `char const*`, and `long unsigned int` equal
/// `unsigned long`.
fn words(text: &str) -> Vec<String> {
    let is_word = |byte: &u8| is_word_byte(*byte) || *byte == b':';
    let tokens = text.as_bytes().chunk_by(|a, b| is_word(a) && is_word(b)).filter(|token| *token != b" ");
    let tokens: Vec<_> = tokens.collect();
    let mut words = Vec::new();
    for run in tokens.chunk_by(|a, b| is_word(&a[0]) && is_word(&b[0])) {
        let is_sized = run.iter().any(|token| matches!(*token, b"long" | b"short" | b"unsigned"));
        let mut run: Vec<_> = run.iter().filter(|token| !is_sized || **token != b"int").collect();
        run.sort();
        words.extend(run.into_iter().map(|token| without_suffix(&String::from_utf8_lossy(token)).to_owned()));
    }
    words
}

/// `4ul` and `4` are the same template argument.
fn without_suffix(token: &str) -> &str {
    let is_number = token.starts_with(|first: char| first.is_ascii_digit());
    if is_number { token.trim_end_matches(['u', 'U', 'l', 'L']) } else { token }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn break_selects_by_any_tail_of_a_name() {
        for (typed, name, expected) in [
            ("at", "ns::Matrix<int>::at(int) const", true),
            ("Matrix::at", "ns::Matrix<int>::at(int) const", true),
            ("Matrix<int>::at(int)", "ns::Matrix<int>::at(int) const", true),
            ("Matrix<long>::at", "ns::Matrix<int>::at(int)", false),
            ("at(long)", "ns::Matrix<int>::at(int)", false),
            ("::at", "ns::at", false),
            ("::at", "(anonymous namespace)::at", true),
            ("trix::at", "Matrix::at", false),
            ("put(const char *)", "put(char const*)", true),
            ("f(void)", "f()", true),
            ("max<unsigned long, 4>", "max<long unsigned int, 4ul>", true),
            ("operator<", "A::operator<(A const&)", true),
            ("operator<", "A::operator<<(int)", false),
            ("operator <<", "operator<< <char>(int)", true),
            ("A::operator()", "A::operator()(int)", true),
            ("operator new", "operator new[](unsigned long)", false),
            ("name", "A::name[abi:cxx11]()", true),
            ("std::basic_string::size", "std::__cxx11::basic_string<char>::size()", true),
            ("A::A", "A::~A()", false),
            ("local", "outer(int)::Inner::local()", true),
        ] {
            let (typed_name, found) = (Name::parse(typed), Name::parse(name));
            assert_eq!(typed_name.selects(&found), expected, "{typed} against {name}");
            assert!(
                !expected || typed_name.hash() == NameHash::of(found.last().as_bytes()),
                "hash of {typed}"
            );
        }
    }

    #[test]
    fn expressions_need_the_whole_name() {
        let names = |typed, name| Name::parse(typed).names(&Name::parse(name));
        assert!(names("ns::Box<ns::Box<int>>", "ns::Box<ns::Box<int> >"));
        assert!(!names("count", "ns::count"));
        assert!(!names("Box", "Box<int>"));
    }
}
