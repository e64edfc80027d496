//! Arrays in column order, strings and derived types, as gdb writes them for Fortran.

use anyhow::{Result, anyhow};
use wavebreak_symbols::location::Unavailable;

use super::{DEEPEST_AGGREGATE, Printer};
use crate::value::fortran::UNKNOWN_LENGTH;
use crate::value::text::Encoding;
use crate::value::{Shape, Value, types};

const LONGEST_STRING: u64 = 16 << 20;
/// When `print elements` is unlimited.
const MOST_ELEMENTS: u64 = 1 << 24;

/// A walk over the first elements of an array.
struct Walk<'a> {
    array: &'a Value,
    shape: &'a Shape,
    next: u64,
    end: u64,
}

impl Printer<'_> {
    pub(super) fn fortran_array(&mut self, array: &Value) -> Result<()> {
        let shape = Shape::of(&array.ty).ok_or_else(|| anyhow!("the array's bounds are not known"))?;
        let Some(count) = shape.count() else {
            return Err(
                Unavailable::because("its last bound is not known: name an element or a section").into()
            );
        };
        if count == 0 || self.depth >= DEEPEST_AGGREGATE {
            let (open, close) = self.brackets();
            self.put(format_args!("{open}{}{close}", if count == 0 { "" } else { "..." }));
            return Ok(());
        }
        let end = count.min(self.element_limit() as u64).min(MOST_ELEMENTS);
        self.depth += 1;
        self.axis(&mut Walk { array, shape: &shape, next: 0, end }, shape.axes.len() - 1);
        self.depth -= 1;
        Ok(())
    }

    fn brackets(&self) -> (char, char) {
        if self.target.is_fortran { ('(', ')') } else { ('{', '}') }
    }

    /// Writes one axis, with runs of equal elements or of equal columns folded.
    fn axis(&mut self, walk: &mut Walk, number: usize) {
        let (axis, (open, close)) = (walk.shape.axes[number], self.brackets());
        let separator = if number == 0 || !self.target.is_fortran { ", " } else { " " };
        let (count, start) = (axis.count.unwrap_or(0), self.out.len());
        // Each item is written to be measured against the limit on all text, then taken back to be folded.
        let mut ends = Vec::new();
        while (ends.len() as u64) < count && walk.next < walk.end && !self.is_full() {
            match number.checked_sub(1) {
                Some(inner) => self.axis(walk, inner),
                None => {
                    self.value(&walk.shape.nth(walk.array, walk.next));
                    walk.next += 1;
                }
            }
            ends.push(self.out.len() - start);
        }
        let written = self.out.split_off(start);
        let starts = std::iter::once(0).chain(ends.iter().copied());
        let items: Vec<_> = starts.zip(&ends).map(|(start, end)| &written[start..*end]).collect();
        let (mut parts, mut index) = (Vec::new(), axis.lower);
        for run in items.chunk_by(|left, right| left == right) {
            let is_folded = run.len() > self.repeat_threshold();
            for offset in 0..if is_folded { 1 } else { run.len() } {
                let label =
                    self.options.array_indexes.then(|| format!("({}) = ", index.wrapping_add(offset as i64)));
                parts.push(label.unwrap_or_default() + run[0]);
            }
            parts.extend(is_folded.then(|| format!("<repeats {} times>", run.len())));
            index = index.wrapping_add(run.len() as i64);
        }
        parts.extend(((items.len() as u64) < count).then(|| "...".to_owned()));
        self.put(format_args!("{open}{}{close}", parts.join(separator)));
    }

    pub(super) fn fortran_string(&mut self, value: &Value) -> Result<()> {
        let length = value.ty.size().ok_or_else(|| anyhow!(UNKNOWN_LENGTH))?;
        let shown = length.min(self.element_limit() as u64).min(LONGEST_STRING);
        let mut bytes = vec![0; shown as usize];
        self.target.read(value, &mut bytes)?;
        let (encoding, threshold) = (
            if self.target.is_fortran { Encoding::FORTRAN } else { Encoding::NARROW },
            self.repeat_threshold(),
        );
        encoding.string(&mut self.out, &bytes, usize::MAX, threshold);
        self.put(if shown < length { "..." } else { "" });
        Ok(())
    }

    pub(super) fn derived_type(&mut self, value: &Value) -> Result<()> {
        let ty = self.target.modules.resolve(&value.ty);
        match (types::as_struct(&ty).filter(|description| !description.is_declaration), value.missing()) {
            (_, Some(reason)) => return Err(reason.into()),
            (None, _) => self.put("<incomplete type>"),
            _ if self.depth >= DEEPEST_AGGREGATE || self.is_full() => self.put("(...)"),
            (Some(_), _) => {
                self.put("( ");
                self.depth += 1;
                for (index, field) in self.target.fields(value).into_iter().enumerate() {
                    self.put(format_args!("{}{} = ", if index > 0 { ", " } else { "" }, field.name));
                    self.value(&field.value);
                }
                self.depth -= 1;
                self.put(" )");
            }
        }
        Ok(())
    }
}
