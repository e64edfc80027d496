//! Arrays and strings, read a page at a time and with runs of equal elements folded.

use anyhow::Result;
use wavebreak_symbols::{Array, Type, TypeKind};

use super::Printer;
use crate::value::text::Encoding;
use crate::value::types::{self, Scalar};
use crate::value::{Number, Target, Value, little_endian};

const FIRST_PAGE: u64 = 4 << 10;
const LARGEST_PAGE: u64 = 256 << 10;
/// How far past the elements shown a run of equal ones is followed, in bytes.
const LONGEST_RUN: u64 = 64 << 20;
const LONGEST_TEXT: u64 = 16 << 20;

/// The part of an array that was read last.
struct Pages<'a> {
    target: &'a Target<'a>,
    array: &'a Value,
    count: u64,
    size: u64,
    first: u64,
    bytes: Vec<u8>,
}

impl Pages<'_> {
    /// Elements from `index` on: at least one, or none if that cannot be read whole.
    fn starting_at(&mut self, index: u64) -> &[u8] {
        let held = self.bytes.len() as u64 / self.size;
        if !(self.first..self.first + held).contains(&index) {
            let wanted = (self.bytes.len() as u64 * 2).clamp(FIRST_PAGE, LARGEST_PAGE) / self.size;
            self.first = index;
            if !self.load(wanted.clamp(1, self.count - index)) && !self.load(1) {
                self.bytes.clear();
            }
        }
        &self.bytes[((index - self.first) * self.size) as usize..]
    }

    fn load(&mut self, count: u64) -> bool {
        if self.size > LARGEST_PAGE {
            return false;
        }
        self.bytes.resize((count * self.size) as usize, 0);
        let page = self.array.part(self.array.ty.clone(), self.first.wrapping_mul(self.size));
        self.target.read(&page, &mut self.bytes).is_ok()
    }

    /// How many elements from `index` on equal the one at `index`, which is left in `element`.
    fn run(&mut self, index: u64, element: &mut Vec<u8>) -> u64 {
        let size = self.size as usize;
        element.clear();
        element.extend(self.starting_at(index).get(..size).unwrap_or_default());
        let end = self.count.min(index + LONGEST_RUN / self.size + 1);
        let mut next = index + 1;
        while next < end && !element.is_empty() {
            let page = self.starting_at(next);
            let equal = page.chunks_exact(size).take_while(|other| other == element).count();
            next += equal as u64;
            if equal == 0 || equal < page.len() / size {
                break;
            }
        }
        next - index
    }
}

impl Printer<'_> {
    pub(super) fn array(&mut self, value: &Value, array: &Array) -> Result<()> {
        let encoding = types::encoding(&array.element).filter(|_| self.format.is_none() && !array.is_vector);
        match (array.count(), encoding) {
            (None | Some(0), _) if value.address().is_some() => {
                self.try_value(&self.target.decayed(value.clone())?)
            }
            (Some(count), Some(encoding))
                if value.location().unavailable(value.width().min(FIRST_PAGE)).is_none() =>
            {
                self.characters(value, count, encoding, Terminator::Hidden)
            }
            (count, _) => self.elements(value, &array.element, count.unwrap_or(0)),
        }
    }

    pub(super) fn characters(
        &mut self,
        value: &Value,
        count: u64,
        encoding: Encoding,
        terminator: Terminator,
    ) -> Result<()> {
        let size = count.saturating_mul(encoding.width as u64);
        // Most arrays reach the limit early; only a long run makes more of one matter.
        let mut wanted = size.min(FIRST_PAGE);
        loop {
            let mut bytes = vec![0; wanted as usize];
            self.target.read(value, &mut bytes)?;
            let is_zero = |unit: &[u8]| unit.iter().all(|&byte| byte == 0);
            let first_zero = bytes.chunks(encoding.width).position(is_zero);
            let mut is_whole = wanted == size;
            match (terminator, first_zero) {
                (Terminator::Hidden, Some(end)) if self.options.null_stop => {
                    bytes.truncate(end * encoding.width);
                    is_whole = true;
                }
                (Terminator::Hidden, _)
                    if is_whole && bytes.rchunks(encoding.width).next().is_some_and(is_zero) =>
                {
                    bytes.truncate(bytes.len() - encoding.width);
                }
                _ => {}
            }
            let mut text = String::new();
            let showed_all =
                encoding.string(&mut text, &bytes, self.element_limit(), self.repeat_threshold());
            if is_whole || !showed_all || wanted >= LONGEST_TEXT {
                self.put(format_args!("{text}{}", if is_whole && showed_all { "" } else { "..." }));
                return Ok(());
            }
            wanted = size.min(wanted * 8);
        }
    }

    pub(super) fn elements(&mut self, array: &Value, element: &Type, count: u64) -> Result<()> {
        let size = self.target.size_of(element)?.max(1);
        let mut pages = Pages { target: self.target, array, count, size, first: 0, bytes: Vec::new() };
        let plain_integer = self.plain_integer(element);
        self.braced(|printer| {
            let (mut index, mut shown, mut bytes) = (0, 0, Vec::new());
            while index < count && shown < printer.element_limit() && !printer.is_full() {
                let run = pages.run(index, &mut bytes);
                let is_folded = run > printer.repeat_threshold() as u64;
                let singles = if is_folded { 1 } else { run.min((printer.element_limit() - shown) as u64) };
                for index in index..index + singles {
                    printer.begin_element(index);
                    match plain_integer {
                        Some(scalar) if !bytes.is_empty() => {
                            printer.integer(Number::decode(scalar, little_endian(&bytes), size * 8))
                        }
                        _ => printer.value(&array.part(element.clone(), index.wrapping_mul(size))),
                    }
                }
                if is_folded {
                    printer.put(format_args!(" <repeats {run} times>"));
                }
                index += if is_folded { run } else { singles };
                shown = shown.saturating_add(if is_folded {
                    printer.repeat_threshold()
                } else {
                    singles as usize
                });
            }
            if index < count {
                printer.put("...");
            }
        });
        Ok(())
    }

    pub(super) fn begin_element(&mut self, index: u64) {
        if index > 0 {
            self.out.push_str(", ");
        }
        if self.options.array_indexes {
            self.put(format_args!("[{index}] = "));
        }
    }

    /// An integer type that is printed as nothing but its digits.
    fn plain_integer(&self, ty: &Type) -> Option<Scalar> {
        let is_plain = matches!(ty.stripped().kind(), TypeKind::Base(_))
            && !types::is_bool(ty)
            && types::encoding(ty).is_none();
        Scalar::of(ty).filter(|scalar| {
            is_plain
                && self.format.is_none()
                && !self.options.hexadecimal
                && matches!(scalar, Scalar::Integer { .. })
        })
    }
}

/// Whether a zero at the end of some characters is a part of the text.
#[derive(Clone, Copy)]
pub enum Terminator {
    Hidden,
    Shown,
}
