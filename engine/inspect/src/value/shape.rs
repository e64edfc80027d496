//! Where the elements of an array lie, once its bounds are known: any rank, any bounds, any strides.

use anyhow::{Result, ensure};
use wavebreak_symbols::{Array, Bound, Dimension, Extent, Type, TypeKind};

use super::{Target, Value, types};

#[derive(Clone)]
pub struct Shape {
    pub element: Type,
    /// The first varies fastest.
    pub axes: Vec<Axis>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    pub lower: i64,
    /// `None` for the last axis of an assumed-size array.
    pub count: Option<u64>,
    /// In bytes.
    pub stride: i64,
}

impl Axis {
    pub fn upper(self) -> Option<i64> {
        Some(self.lower.wrapping_add(self.count? as i64).wrapping_sub(1))
    }

    pub fn contains(self, index: i64) -> bool {
        index >= self.lower && self.upper().is_none_or(|upper| index <= upper)
    }

    /// From the first element. It may be a wrapped negative number.
    pub fn offset(self, index: i64) -> u64 {
        index.wrapping_sub(self.lower).wrapping_mul(self.stride) as u64
    }
}

impl Shape {
    /// `None` unless `ty` is an array whose bounds have been looked up.
    pub fn of(ty: &Type) -> Option<Shape> {
        let array = types::as_array(ty).filter(|array| array.data_location.is_none())?;
        let mut packed_stride = array.element.size().map(|size| size as i64);
        let mut axes = Vec::new();
        for dimension in &array.dimensions {
            let stride = dimension.byte_stride.as_ref().map_or(packed_stride, constant)?;
            let count = dimension.count();
            axes.push(Axis { lower: constant(&dimension.lower)?, count, stride });
            packed_stride = count.map(|count| stride.wrapping_mul(count as i64));
        }
        Some(Shape { element: array.element.clone(), axes })
    }

    /// Whether `ty` is an array with all its bounds.
    pub fn is_known(ty: &Type) -> bool {
        Shape::of(ty).is_some_and(|shape| shape.count().is_some())
    }

    /// The shape of an array whose elements do not lie end to end.
    pub fn scattered(ty: &Type) -> Option<Shape> {
        types::as_fortran_array(ty)?;
        Shape::of(ty).filter(|shape| shape.axes != shape.packed().axes)
    }

    /// Elements end to end, with indices from 1.
    pub fn new(element: Type, counts: impl IntoIterator<Item = u64>) -> Shape {
        let axes = counts.into_iter().map(|count| Axis { lower: 1, count: Some(count), stride: 0 });
        Shape { element, axes: axes.collect() }.packed()
    }

    /// The same bounds, with the elements end to end.
    pub fn packed(&self) -> Shape {
        let (mut packed, mut stride) = (self.clone(), self.element_size() as i64);
        for axis in &mut packed.axes {
            axis.stride = stride;
            stride = stride.wrapping_mul(axis.count.unwrap_or(0) as i64);
        }
        packed
    }

    pub fn count(&self) -> Option<u64> {
        self.axes.iter().try_fold(1u64, |count, axis| count.checked_mul(axis.count?))
    }

    /// Those of the element that is `position`th in column order.
    pub fn indices(&self, mut position: u64) -> impl Iterator<Item = i64> {
        self.axes.iter().map(move |axis| {
            let count = axis.count.unwrap_or(u64::MAX).max(1);
            let index = axis.lower.wrapping_add((position % count) as i64);
            position /= count;
            index
        })
    }

    /// The element of `array` that is `position`th in column order.
    pub fn nth(&self, array: &Value, position: u64) -> Value {
        let offsets = self.axes.iter().zip(self.indices(position)).map(|(axis, index)| axis.offset(index));
        array.part(self.element.clone(), offsets.fold(0, u64::wrapping_add))
    }

    pub fn to_type(&self) -> Type {
        let dimension = |axis: &Axis| Dimension {
            lower: Bound::Constant(axis.lower),
            extent: axis.count.map_or(Extent::Unknown, |count| Extent::Count(Bound::Constant(count as i64))),
            byte_stride: Some(Bound::Constant(axis.stride)),
        };
        let array = Array {
            element: self.element.clone(),
            dimensions: self.axes.iter().map(dimension).collect(),
            is_column_major: true,
            is_vector: false,
            data_location: None,
            allocated: None,
            associated: None,
        };
        Type::unnamed(TypeKind::Array(array))
    }

    fn element_size(&self) -> u64 {
        self.element.size().unwrap_or(0)
    }

    /// The start of each stretch of neighbouring elements, in column order, and the bytes in one.
    fn runs<'a>(&'a self, array: &'a Value) -> (impl Iterator<Item = Value> + 'a, usize) {
        let packed = self.packed();
        let together = self.axes.iter().zip(&packed.axes).take_while(|(own, packed)| own == packed);
        let length = together.fold(1u64, |length, (axis, _)| length.saturating_mul(axis.count.unwrap_or(1)));
        let starts = (0..).map(move |run: u64| self.nth(array, run.wrapping_mul(length)));
        (starts, length.saturating_mul(self.element_size()).max(1) as usize)
    }
}

fn constant(bound: &Bound) -> Option<i64> {
    if let Bound::Constant(constant) = bound { Some(*constant) } else { None }
}

impl Target<'_> {
    /// Fills `bytes` with the first elements of a scattered array, in column order.
    pub(super) fn gather(&self, array: &Value, shape: &Shape, bytes: &mut [u8]) -> Result<()> {
        let (starts, size) = shape.runs(array);
        bytes
            .chunks_mut(size)
            .zip(starts)
            .try_for_each(|(run, start)| start.location().read(&self.view(), run))
    }

    pub(super) fn scatter(&self, array: &Value, shape: &Shape, bytes: &[u8]) -> Result<()> {
        ensure!(array.address().is_some(), "Only a section of an array in memory can be assigned to.");
        let (starts, size) = shape.runs(array);
        let mut runs = bytes.chunks(size).zip(starts);
        runs.try_for_each(|(run, start)| start.location().write_bits(&self.view(), run.len() as u64 * 8, run))
    }
}
