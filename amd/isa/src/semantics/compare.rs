//! Comparisons and classification.

use super::operation::{LaneOperation, bitwise, exact};
use super::{Float, Half, Value};

/// The outcomes for which a comparison is true.
#[derive(Clone, Copy)]
pub struct Relation {
    less: bool,
    equal: bool,
    greater: bool,
    unordered: bool,
}

impl Relation {
    pub fn named(name: &str) -> Option<Relation> {
        // A name's position spells its outcomes in binary.
        const NAMES: [&str; 16] = [
            "f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt",
            "tru",
        ];
        let name = match name {
            "ne" => "lg",
            "t" => "tru",
            other => other,
        };
        let bits = NAMES.iter().position(|&known| known == name)?;
        let [less, equal, greater, unordered] = [1, 2, 4, 8].map(|bit| bits & bit != 0);
        Some(Relation { less, equal, greater, unordered })
    }

    #[inline(always)]
    pub fn holds<T: PartialOrd>(self, a: T, b: T) -> bool {
        let (less, equal, greater) = (a < b, a == b, a > b);
        self.less & less
            | self.equal & equal
            | self.greater & greater
            | self.unordered & !(less | equal | greater)
    }
}

pub fn lookup(name: &str) -> Option<LaneOperation> {
    let (relation, ty) = name.strip_prefix("cmp_")?.split_once('_')?;
    Some(match (relation, ty) {
        ("class", "f16") => bitwise(|a: Half, classes: u16| is_in_class(a, classes.into())),
        ("class", "f32") => bitwise(is_in_class::<f32>),
        ("class", "f64") => bitwise(is_in_class::<f64>),
        (_, "f16") => comparison::<Half>(relation)?,
        (_, "f32") => comparison::<f32>(relation)?,
        (_, "f64") => comparison::<f64>(relation)?,
        (_, "i16") => comparison::<i16>(relation)?,
        (_, "u16") => comparison::<u16>(relation)?,
        (_, "i32") => comparison::<i32>(relation)?,
        (_, "u32") => comparison::<u32>(relation)?,
        (_, "i64") => comparison::<i64>(relation)?,
        (_, "u64") => comparison::<u64>(relation)?,
        _ => return None,
    })
}

fn comparison<T: Value + PartialOrd>(relation: &str) -> Option<LaneOperation> {
    let relation = Relation::named(relation)?;
    let function = move |a: T, b: T| relation.holds(a, b);
    Some(if T::TYPE.is_float() { exact(function) } else { bitwise(function) })
}

/// The bits of `classes` are signalling and quiet NaN, then negative infinity up to positive infinity.
#[inline(always)]
fn is_in_class<T: Float>(value: T, classes: u32) -> bool {
    const NEGATIVE_ZERO: u32 = 5;
    let magnitude = value.magnitude();
    let from_zero =
        (magnitude > 0) as u32 + (magnitude >= T::SMALLEST_NORMAL) as u32 + (magnitude == T::INFINITE) as u32;
    let class = if value.is_not_a_number() {
        !value.is_signalling() as u32
    } else if value.is_negative() {
        NEGATIVE_ZERO - from_zero
    } else {
        NEGATIVE_ZERO + 1 + from_zero
    };
    classes >> class & 1 != 0
}
