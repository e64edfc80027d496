//! The floating-point numbers in an instruction's operands.

use half::f16;
use wavebreak_symbols::assembly::{Operand, OperandKind, Operation};

use super::registers::{Lanes, Registers};

/// How an instruction's operands hold numbers.
#[derive(Clone, Copy)]
pub struct Format {
    bits: u32,
    /// Two in a packed instruction.
    count: u32,
}

impl Format {
    pub fn of(operation: &Operation) -> Option<Format> {
        let name = operation.name.strip_prefix("v_")?;
        let bits = [16, 32, 64].into_iter().find(|bits| name.contains(&format!("_f{bits}")))?;
        Some(Format { bits, count: if name.starts_with("pk_") && bits < 64 { 2 } else { 1 } })
    }

    /// For each lane, with the operand's sign modifiers applied.
    pub fn numbers(self, registers: &Registers, operand: &Operand) -> Vec<Option<Vec<f64>>> {
        let is_register = matches!(operand.kind, OperandKind::Cells(_));
        let values: Lanes = match operand.kind {
            OperandKind::Float(number) => return vec![Some(vec![number]); 64],
            // A literal is the upper half of a double.
            OperandKind::Integer(bits) if self.bits == 64 => [Some((bits as u64) << 32); 64],
            _ if operand.text.contains(".h") => registers.values(operand).map(|bits| Some(bits? >> 16)),
            _ => registers.values(operand),
        };
        let modified = |number: f64| {
            let number = if operand.text.ends_with('|') { number.abs() } else { number };
            if is_register && operand.text.starts_with('-') { -number } else { number }
        };
        let unpack = |bits: u64| {
            (0..self.count).map(|part| modified(self.number(bits >> (part * self.bits)))).collect()
        };
        values.iter().map(|bits| bits.map(unpack)).collect()
    }

    /// The results of the commonest operations, rounded to nearest.
    pub fn calculate(self, operation: &Operation, registers: &Registers) -> Option<Lanes> {
        let function: fn(f64, f64, f64) -> f64 = match operation.name.strip_prefix("v_")?.split_once('_')? {
            _ if !operation.is_plain() => return None,
            ("add", "f32" | "f64") => |a, b, _| a + b,
            ("sub", "f32") => |a, b, _| a - b,
            ("mul", "f32" | "f64") => |a, b, _| a * b,
            ("fma" | "fmac", "f32" | "f64") => f64::mul_add,
            _ => return None,
        };
        let sources: Vec<_> =
            operation.sources.iter().map(|source| self.numbers(registers, source)).collect();
        Some(std::array::from_fn(|lane| {
            let source = |index: usize| {
                sources.get(index).map_or(Some(0.0), |numbers| Some(numbers[lane].as_ref()?[0]))
            };
            let result = function(source(0)?, source(1)?, source(2)?);
            Some(if self.bits == 64 { result.to_bits() } else { (result as f32).to_bits().into() })
        }))
    }

    fn number(self, bits: u64) -> f64 {
        match self.bits {
            16 => f16::from_bits(bits as u16).into(),
            32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    pub fn text(self, numbers: &[f64]) -> String {
        let text = |&number: &f64| {
            if self.bits == 64 { format!("{number:?}") } else { format!("{:?}", number as f32) }
        };
        numbers.iter().map(text).collect::<Vec<_>>().join(" and ")
    }
}
