//! Shorter forms of a demangled function's name.

/// `scale<float>` of `void scale<float>(float*, int)`, which is what debug information calls it.
pub fn without_signature(name: &str) -> &str {
    without_parameters(name.strip_prefix("void ").unwrap_or(name))
}

pub fn without_parameters(name: &str) -> &str {
    let bare = name.strip_suffix(" const").unwrap_or(name);
    let mut depth = 0;
    let opens_last_bracket = |character| {
        depth += i32::from(character == ')') - i32::from(character == '(');
        depth == 0
    };
    let start = bare
        .rfind(opens_last_bracket)
        .filter(|&start| bare.ends_with(')') && !bare[..start].ends_with("operator"));
    &name[..start.unwrap_or(name.len())]
}
