//! The decimal digits of a floating-point number, as C's `printf` gives them.

use super::Real;

/// More than any format needs to tell its numbers apart.
const MOST_DIGITS: usize = 40;

impl Real {
    /// The sign, the first `count` significant digits, and the power of ten of the first.
    pub fn decimal(self, count: usize) -> Decimal {
        let count = count.max(1);
        match self {
            Real::Narrow(value) => Decimal::parse(&format!("{value:.*e}", count - 1)),
            // The library's last digit may be off, so ask for more and round them here.
            Real::Wide(value) => {
                Decimal::parse(&format!("{value:#0$.1$}", 0, count + MOST_DIGITS)).rounded(count)
            }
        }
    }

    /// C's `%.{precision}f`, of a finite number.
    pub fn fixed(self, precision: usize) -> String {
        let whole_digits = |count| self.decimal(count).exponent + 1;
        match (self, usize::try_from(whole_digits(MOST_DIGITS) + precision as i32)) {
            // Rounding may carry into one more digit.
            (Real::Wide(_), Ok(count @ 1..)) => {
                let carried = (whole_digits(count) - whole_digits(MOST_DIGITS)) as usize;
                let Decimal { negative, digits, exponent } = self.decimal(count);
                Decimal { negative, digits: digits + &"0".repeat(carried), exponent }.positional()
            }
            _ => format!("{:.precision$}", self.to_f64()),
        }
    }

    /// C's `%.{precision}g`.
    pub fn general(self, precision: usize) -> String {
        if !self.is_finite() {
            return self.to_f64().to_string().to_lowercase();
        }
        let mut decimal = self.decimal(precision);
        decimal.digits.truncate(decimal.digits.trim_end_matches('0').len().max(1));
        if (-4..precision.max(1) as i32).contains(&decimal.exponent) {
            decimal.positional()
        } else {
            decimal.scientific()
        }
    }
}

/// A finite number as `d.ddd` times a power of ten.
pub struct Decimal {
    negative: bool,
    digits: String,
    exponent: i32,
}

impl Decimal {
    fn parse(scientific: &str) -> Decimal {
        let (mantissa, exponent) = scientific.split_once(['e', 'E']).unwrap_or((scientific, "0"));
        Decimal {
            negative: mantissa.starts_with('-'),
            digits: mantissa.chars().filter(char::is_ascii_digit).collect(),
            exponent: exponent.parse().unwrap_or(0),
        }
    }

    fn rounded(mut self, count: usize) -> Decimal {
        let mut digits = format!("{:0<1$}", self.digits, count + 1).into_bytes();
        // As in C, a tie goes to the even digit.
        let is_tie = digits[count] == b'5' && digits[count + 1..].iter().all(|&digit| digit == b'0');
        let round_up = if is_tie { (digits[count - 1] - b'0') % 2 == 1 } else { digits[count] >= b'5' };
        digits.truncate(count);
        if round_up {
            let kept = digits.iter().rposition(|&digit| digit != b'9');
            digits[kept.map_or(0, |last| last + 1)..].fill(b'0');
            digits[kept.unwrap_or(0)] += 1;
            self.exponent += i32::from(kept.is_none());
        }
        Decimal { digits: digits.into_iter().map(char::from).collect(), ..self }
    }

    pub fn scientific(&self) -> String {
        let (first, rest) = self.digits.split_at(1);
        let point = if rest.is_empty() { "" } else { "." };
        format!("{}{first}{point}{rest}e{:+03}", self.sign(), self.exponent)
    }

    pub fn positional(&self) -> String {
        let (sign, digits) = (self.sign(), &self.digits);
        match usize::try_from(self.exponent + 1) {
            Ok(whole) if whole >= digits.len() => format!("{sign}{digits:0<whole$}"),
            Ok(whole @ 1..) => format!("{sign}{}.{}", &digits[..whole], &digits[whole..]),
            _ => format!("{sign}0.{}{digits}", "0".repeat((-1 - self.exponent) as usize)),
        }
    }

    fn sign(&self) -> &'static str {
        if self.negative { "-" } else { "" }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_wide_number_rounds_ties_to_even() {
        let digits = |value| Real::Wide(Real::Narrow(value).widen()).general(2);
        assert_eq!([0.125, 0.375, 0.1251, 99.5].map(digits), ["0.12", "0.38", "0.13", "1e+02"]);
    }

    proptest! {
        #[test]
        fn wide_numbers_have_the_digits_of_narrow_ones(value in proptest::num::f64::NORMAL | proptest::num::f64::ZERO) {
            let (narrow, wide) = (Real::Narrow(value), Real::Wide(Real::Narrow(value).widen()));
            prop_assert_eq!(wide.general(30), narrow.general(30));
        }
    }
}
