//! Counts and lists of numbers, as every front end writes them.

/// `4,096`.
pub fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// `1 wave`, or `4,096 waves`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    with_noun(grouped(count.try_into().unwrap_or_default()), noun)
}

/// `4096 times`, for the lines that scripts read.
pub fn plainly_counted(count: impl TryInto<u64>, noun: &str) -> String {
    with_noun(count.try_into().unwrap_or_default().to_string(), noun)
}

fn with_noun(digits: String, noun: &str) -> String {
    format!("{digits} {noun}{}", if digits == "1" { "" } else { "s" })
}

/// `0-2,5` of numbers that are in order.
pub fn runs(numbers: impl IntoIterator<Item = impl Into<u32>>) -> String {
    let numbers: Vec<u32> = numbers.into_iter().map(Into::into).collect();
    let runs = numbers.chunk_by(|number, next| number + 1 == *next);
    runs.map(|run| span(run[0], run[run.len() - 1])).collect::<Vec<_>>().join(",")
}

/// `3-7`, or `3`.
pub fn span(first: u32, last: u32) -> String {
    if first == last { first.to_string() } else { format!("{first}-{last}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_and_runs() {
        assert_eq!([counted(1, "wave"), counted(1_002_003, "wave")], ["1 wave", "1,002,003 waves"]);
        assert_eq!(plainly_counted(1000, "time"), "1000 times");
        assert_eq!(runs([0u8, 1, 2, 5, 7, 8]), "0-2,5,7-8");
    }
}
