//! Conversions between formats. Those to integers truncate and saturate, as Rust's `as` does.

use super::operation::{LaneOperation, bitwise, exact, rounded};
use super::{Float, Half};

pub fn lookup(name: &str) -> Option<LaneOperation> {
    match name {
        "pack_b32_f16" => Some(exact(|low: Half, high: Half| [low, high])),
        "sat_pk_u8_i16" => Some(bitwise(|pair: u32| {
            u16::from_le_bytes([pair as i16, (pair >> 16) as i16].map(|half| half.clamp(0, 255) as u8))
        })),
        _ => name.strip_prefix("cvt_").and_then(|name| single(name).or_else(|| packed(name))),
    }
}

fn single(name: &str) -> Option<LaneOperation> {
    let byte = |index: u32| bitwise(move |a: u32| (a >> (8 * index) & 0xff) as f32);
    Some(match name {
        "f16_f32" => rounded(|a: f32| Half::narrow(a.widen())),
        "f32_f16" => exact(|a: Half| a.widen() as f32),
        "f32_f64" => rounded(|a: f64| a as f32),
        "f64_f32" => exact(|a: f32| a as f64),
        "f16_i16" => rounded(|a: i16| Half::narrow(a.into())),
        "f16_u16" => rounded(|a: u16| Half::narrow(a.into())),
        "f32_i32" => rounded(|a: i32| a as f32),
        "f32_u32" => rounded(|a: u32| a as f32),
        "f64_i32" => bitwise(|a: i32| a as f64),
        "f64_u32" => bitwise(|a: u32| a as f64),
        "f32_ubyte0" => byte(0),
        "f32_ubyte1" => byte(1),
        "f32_ubyte2" => byte(2),
        "f32_ubyte3" => byte(3),
        "off_f32_i4" => bitwise(|a: i32| (a << 28 >> 28) as f32 / 16.0),
        "i16_f16" => bitwise(|a: Half| a.widen() as i16),
        "u16_f16" => bitwise(|a: Half| a.widen() as u16),
        "i32_f32" => bitwise(|a: f32| a as i32),
        "u32_f32" => bitwise(|a: f32| a as u32),
        "i32_f64" => bitwise(|a: f64| a as i32),
        "u32_f64" => bitwise(|a: f64| a as u32),
        "flr_i32_f32" | "floor_i32_f32" => exact(|a: f32| a.floor() as i32),
        "rpi_i32_f32" | "nearest_i32_f32" => exact(|a: f32| (a.widen() + 0.5).floor() as i32),
        "i32_i16" => bitwise(|a: i16| a as i32),
        "u32_u16" => bitwise(|a: u16| a as u32),
        "norm_i16_f16" => bitwise(signed_normal::<Half>),
        "norm_u16_f16" => bitwise(unsigned_normal::<Half>),
        _ => return None,
    })
}

fn packed(name: &str) -> Option<LaneOperation> {
    Some(match name {
        "pkrtz_f16_f32" | "pk_rtz_f16_f32" => exact(|a: f32, b: f32| [toward_zero(a), toward_zero(b)]),
        "pk_u16_u32" => both(|a: u32| a.min(u16::MAX.into()) as u16),
        "pk_i16_i32" => both(|a: i32| a.clamp(i16::MIN.into(), i16::MAX.into()) as u16),
        "pk_u16_f32" => both(|a: f32| a as u16),
        "pk_i16_f32" => both(|a: f32| a as i16 as u16),
        "pknorm_i16_f32" | "pk_norm_i16_f32" => both(signed_normal::<f32>),
        "pknorm_u16_f32" | "pk_norm_u16_f32" => both(unsigned_normal::<f32>),
        "pknorm_i16_f16" | "pk_norm_i16_f16" => both(signed_normal::<Half>),
        "pknorm_u16_f16" | "pk_norm_u16_f16" => both(unsigned_normal::<Half>),
        _ => return None,
    })
}

fn both<T: super::Value>(convert: fn(T) -> u16) -> LaneOperation {
    bitwise(move |low: T, high: T| convert(low) as u32 | (convert(high) as u32) << 16)
}

fn toward_zero(value: f32) -> Half {
    let nearest = Half::narrow(value.widen());
    if nearest.widen().abs() > value.widen().abs() { Half(nearest.0 - 1) } else { nearest }
}

fn signed_normal<T: Float>(value: T) -> u16 {
    (value.widen().clamp(-1.0, 1.0) * f64::from(i16::MAX)).round_ties_even() as i16 as u16
}

fn unsigned_normal<T: Float>(value: T) -> u16 {
    (value.widen() * f64::from(u16::MAX)).round_ties_even() as u16
}
