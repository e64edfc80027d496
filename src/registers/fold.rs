//! Says in a few words what all the lanes of a wave hold.

use wavebreak_api::{Lane, LaneMask};

use super::reading::{Reading, significant};
use crate::counting;

const MOST_RUNS: usize = 3;
/// Two lanes lie on a line whatever they hold.
const MIN_LANES_FOR_STRIDE: usize = 3;
const EXACT_IN_F32: f64 = (1 << f32::MANTISSA_DIGITS) as f64;
const EXACT_IN_F64: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
const FLOAT_DIGITS: usize = 7;

/// Uniform, base + stride * lane, a few runs, or a range. It is always true of the `active` lanes;
/// the others may hold stale values, and count only if they follow the same simple rule.
pub fn fold(values: &[u64], active: LaneMask, reading: Reading) -> String {
    let all: Vec<(Lane, u64)> = (0..64).map(Lane).zip(values.iter().copied()).collect();
    let live: Vec<_> =
        all.iter().copied().filter(|&(lane, _)| active.is_empty() || active.contains(lane)).collect();
    simple_rule(&all, reading)
        .or_else(|| simple_rule(&live, reading))
        .or_else(|| runs(&live, reading))
        .unwrap_or_else(|| range(&live, reading))
}

/// The same for a variable's values, in the lanes that have one; `None` unless two do.
pub fn fold_numbers(lanes: &[Option<f64>]) -> Option<String> {
    let known: LaneMask =
        (0..64).map(Lane).zip(lanes).filter_map(|(lane, number)| number.map(|_| lane)).collect();
    let all = |holds: fn(f64) -> bool| lanes.iter().flatten().copied().all(holds);
    let (reading, bits): (_, fn(f64) -> u64) = if all(|number| f64::from(number as i32) == number) {
        (Reading::Int, |number| (number as i32).cast_unsigned().into())
    } else if all(|number| {
        number.is_nan() || f64::from(number as f32) == number && number.abs() < EXACT_IN_F32
    }) {
        (Reading::F32, |number| (number as f32).to_bits().into())
    } else {
        (Reading::F64, f64::to_bits)
    };
    // A wide integer may have been rounded on its way here, and lanes that differ would look alike.
    let is_exact = all(|number| !number.is_finite() || number.abs() < EXACT_IN_F64);
    let values: Vec<u64> = lanes.iter().map(|number| bits(number.unwrap_or(0.0))).collect();
    let live: Vec<_> = known.lanes().map(|lane| (lane, values[usize::from(lane.0)])).collect();
    (known.count() >= 2).then(|| {
        if is_exact { fold(&values, known, reading) } else { format!("about {}", range(&live, reading)) }
    })
}

/// `0-3,8,10-11`, or a word for the masks that have one.
pub fn lane_ranges(mask: LaneMask, wave_size: u32) -> String {
    const EVEN: u64 = 0x5555_5555_5555_5555;
    let all = LaneMask::first_n(wave_size).0;
    match mask.0 & all {
        0 => "none".into(),
        bits if bits == all => "all".into(),
        bits if bits == EVEN & all => "even".into(),
        bits if bits == !EVEN & all => "odd".into(),
        bits => counting::runs(LaneMask(bits).lanes().map(|lane| lane.0)),
    }
}

fn simple_rule(lanes: &[(Lane, u64)], reading: Reading) -> Option<String> {
    let &(_, first) = lanes.first()?;
    if lanes.iter().all(|&(_, bits)| bits == first) {
        let scope = if lanes.len() == 1 { "only" } else { "all" };
        return Some(format!("{scope} {}", reading.show(first)));
    }
    match reading {
        _ if lanes.len() < MIN_LANES_FOR_STRIDE => None,
        Reading::Int | Reading::Hex | Reading::Pointer => integer_stride(lanes, reading),
        Reading::F16 | Reading::Bf16 if lanes.iter().any(|&(_, bits)| bits >> 16 != 0) => None,
        _ => float_stride(lanes, reading),
    }
}

fn integer_stride(lanes: &[(Lane, u64)], reading: Reading) -> Option<String> {
    let point = |&(lane, bits): &(Lane, u64)| {
        (i128::from(lane.0), if reading == Reading::Int { (bits as i32).into() } else { i128::from(bits) })
    };
    let ((first_lane, first), (second_lane, second)) = (point(&lanes[0]), point(&lanes[1]));
    let stride = (second - first) / (second_lane - first_lane);
    let base = first - stride * first_lane;
    let base_text =
        if reading == Reading::Int || base <= 0 { base.to_string() } else { format!("{base:#x}") };
    let fits = lanes.iter().map(point).all(|(lane, value)| value == base + stride * lane);
    fits.then(|| formula(&base_text, &stride.to_string()))
}

fn float_stride(lanes: &[(Lane, u64)], reading: Reading) -> Option<String> {
    let point = |&(lane, bits): &(Lane, u64)| (f64::from(lane.0), reading.number(bits));
    let ((first_lane, first), (second_lane, second)) = (point(&lanes[0]), point(&lanes[1]));
    let stride = (second - first) / (second_lane - first_lane);
    let base = first - stride * first_lane;
    let fits = lanes.iter().map(point).all(|(lane, value)| value == base + stride * lane);
    (fits && stride.is_finite() && stride != 0.0)
        .then(|| formula(&significant(base, FLOAT_DIGITS), &significant(stride, FLOAT_DIGITS)))
}

fn formula(base: &str, stride: &str) -> String {
    let (sign, size) = stride.strip_prefix('-').map_or(("+", stride), |size| ("-", size));
    let term = if size == "1" { "lane".into() } else { format!("{size}*lane") };
    match (base, sign) {
        ("0", "+") => term,
        ("0", _) => format!("-{term}"),
        _ => format!("{base} {sign} {term}"),
    }
}

fn runs(lanes: &[(Lane, u64)], reading: Reading) -> Option<String> {
    let runs: Vec<_> = lanes.chunk_by(|left, right| left.1 == right.1).collect();
    let describe = |run: &&[(Lane, u64)]| {
        format!(
            "[{}] {}",
            counting::span(run[0].0.0.into(), run[run.len() - 1].0.0.into()),
            reading.show(run[0].1)
        )
    };
    (runs.len() <= MOST_RUNS).then(|| runs.iter().map(describe).collect::<Vec<_>>().join(", "))
}

fn range(lanes: &[(Lane, u64)], reading: Reading) -> String {
    let mut values: Vec<u64> = lanes.iter().map(|&(_, bits)| bits).collect();
    if matches!(reading, Reading::F16 | Reading::Bf16) && values.iter().any(|bits| bits >> 16 != 0) {
        values = values.iter().flat_map(|bits| [bits & 0xffff, bits >> 16]).collect();
    }
    let total = values.len();
    values.retain(|&bits| !reading.number(bits).is_nan());
    values.sort_by(|&left, &right| {
        reading.number(left).total_cmp(&reading.number(right)).then(left.cmp(&right))
    });
    let bounds = match (values.first(), values.last()) {
        (Some(&low), Some(&high)) if low != high => {
            format!("{} .. {}", reading.show(low), reading.show(high))
        }
        (Some(&only), _) => reading.show(only),
        (None, _) => return "all nan".into(),
    };
    match total - values.len() {
        0 => bounds,
        nans => format!("{nans} nan, else {bounds}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ALL: LaneMask = LaneMask(u64::MAX);

    fn folded(active: LaneMask, reading: Reading, value: impl Fn(u64) -> u64) -> String {
        fold(&(0..64).map(value).collect::<Vec<_>>(), active, reading)
    }

    fn float(number: f32) -> u64 {
        number.to_bits().into()
    }

    #[test]
    fn integers_fold_to_the_simplest_true_rule() {
        assert_eq!(folded(ALL, Reading::Int, |_| 7), "all 7");
        assert_eq!(folded(ALL, Reading::Int, |lane| lane), "lane");
        assert_eq!(folded(ALL, Reading::Int, |lane| 768 + 4 * lane), "768 + 4*lane");
        assert_eq!(folded(ALL, Reading::Int, |lane| (5 - lane as i32) as u32 as u64), "5 - lane");
        assert_eq!(
            folded(ALL, Reading::Pointer, |lane| 0x7f00_0000_0000 + 8 * lane),
            "0x7f0000000000 + 8*lane"
        );
        assert_eq!(folded(ALL, Reading::Int, |lane| lane / 32), "[0-31] 0, [32-63] 1");
        assert_eq!(folded(ALL, Reading::Int, |lane| lane * lane), "0 .. 3969");
    }

    #[test]
    fn stale_values_in_inactive_lanes_do_not_hide_a_rule() {
        let odd = LaneMask(0xaaaa_aaaa_aaaa_aaaa);
        assert_eq!(folded(odd, Reading::Int, |lane| if lane % 2 == 1 { 3 * lane } else { 99 }), "3*lane");
        assert_eq!(folded(LaneMask(1 << 5), Reading::Int, |lane| lane), "lane");
    }

    #[test]
    fn floats_fold_and_count_their_nans() {
        assert_eq!(folded(ALL, Reading::F32, |lane| float(1.0 + 0.5 * lane as f32)), "1 + 0.5*lane");
        let some_nans = |lane| float(if lane % 30 == 0 { f32::NAN } else { (lane % 3) as f32 - 1.0 });
        assert_eq!(folded(ALL, Reading::F32, some_nans), "3 nan, else -1 .. 1");
    }

    #[test]
    fn masks_read_as_lanes() {
        assert_eq!(lane_ranges(LaneMask(0b1101_0000_1111), 64), "0-3,8,10-11");
        assert_eq!(lane_ranges(LaneMask(0xffff_ffff), 32), "all");
        assert_eq!(lane_ranges(LaneMask(0xffff_ffff), 64), "0-31");
        assert_eq!(lane_ranges(LaneMask(0xaaaa_aaaa), 32), "odd");
    }
}
