//! What OpenCL C has and C lacks: the work-item functions, swizzles, vector literals and type names.

use anyhow::{Context, Result, bail, ensure};
use wavebreak_api::{DispatchInfo, Lane, WaveInfo};
use wavebreak_symbols::location::{Location, Part};
use wavebreak_symbols::{Array, TypeKind};

use super::evaluate::Evaluator;
use super::tree::Expression;
use crate::Launch;
use crate::value::types::{self, BUILTIN};
use crate::value::{Contents, Home, Target, Type, Value};

const VECTOR_LENGTHS: [u64; 5] = [2, 3, 4, 8, 16];

/// Gives a work-item function's result along one axis, or for one that takes none, along the first.
type Formula = fn(&WorkItem, usize) -> Result<u64>;

#[derive(Clone, Copy)]
pub struct WorkItemFunction {
    pub name: &'static str,
    takes_axis: bool,
    formula: Formula,
}

const fn of_axis(name: &'static str, formula: Formula) -> WorkItemFunction {
    WorkItemFunction { name, takes_axis: true, formula }
}

const fn of_nothing(name: &'static str, formula: Formula) -> WorkItemFunction {
    WorkItemFunction { name, takes_axis: false, formula }
}

pub const WORK_ITEM_FUNCTIONS: [WorkItemFunction; 16] = [
    of_axis("get_global_id", |item, axis| Ok(item.in_grid(axis).wrapping_add(item.offset(axis)?))),
    of_axis("get_global_offset", |item, axis| item.offset(axis)),
    of_axis("get_global_size", |item, axis| Ok(extent(item.dispatch.grid, axis))),
    of_axis("get_local_id", |item, axis| Ok(coordinate(item.in_group, axis))),
    of_axis("get_local_size", |item, axis| Ok(extent(item.group_size, axis))),
    of_axis("get_enqueued_local_size", |item, axis| Ok(extent(item.dispatch.group_size, axis))),
    of_axis("get_group_id", |item, axis| Ok(coordinate(item.group, axis))),
    of_axis("get_num_groups", |item, axis| Ok(extent(item.dispatch.groups(), axis))),
    of_nothing("get_work_dim", |item, _| item.hidden_argument("grid_dims")),
    of_nothing("get_global_linear_id", |item, _| Ok(linear(|axis| item.in_grid(axis), item.dispatch.grid))),
    of_nothing("get_local_linear_id", |item, _| Ok(item.linear_in_group())),
    of_nothing("get_sub_group_id", |item, _| Ok(item.linear_in_group() / u64::from(item.wave.size))),
    of_nothing("get_sub_group_local_id", |item, _| Ok(item.lane.0.into())),
    of_nothing("get_sub_group_size", |item, _| Ok(item.wave.used().count().into())),
    of_nothing("get_max_sub_group_size", |item, _| {
        Ok(volume(item.dispatch.group_size).min(item.wave.size.into()))
    }),
    of_nothing("get_num_sub_groups", |item, _| Ok(volume(item.group_size).div_ceil(item.wave.size.into()))),
];

impl WorkItemFunction {
    pub fn named(name: &str) -> Option<WorkItemFunction> {
        WORK_ITEM_FUNCTIONS.into_iter().find(|function| function.name == name)
    }

    pub fn call(self, target: &Target, arguments: &[Value]) -> Result<Value> {
        let axis = match (self.takes_axis, arguments) {
            (true, [axis]) => target.integer(axis)? as u32 as usize,
            (false, []) => 0,
            _ => return Err(self.misuse()),
        };
        let result = if target.types_only { 0 } else { (self.formula)(&WorkItem::of(target)?, axis)? };
        let gives_size = self.takes_axis || self.name.ends_with("linear_id");
        Ok(if gives_size {
            Value::size_t(result)
        } else {
            Value::of_bits(BUILTIN.unsigned.clone(), result.into())
        })
    }

    pub fn misuse(self) -> anyhow::Error {
        anyhow::anyhow!("{0} is called as in {0}({1}).", self.name, if self.takes_axis { "0" } else { "" })
    }
}

struct WorkItem<'a> {
    target: Target<'a>,
    wave: &'a WaveInfo,
    lane: Lane,
    dispatch: &'a DispatchInfo,
    group: [u32; 3],
    /// The last group along an axis may be smaller than the dispatch's.
    group_size: [u32; 3],
    in_group: [u32; 3],
}

impl<'a> WorkItem<'a> {
    fn of(target: &Target<'a>) -> Result<WorkItem<'a>> {
        let (facts, lane) = (target.machine.wave().zip(target.lane))
            .context("Only a GPU wave has OpenCL's work-item functions.")?;
        let wave = &facts.info;
        ensure!(wave.used().contains(lane), "Lane {lane} is unused, and holds no work-item.");
        let (Some(dispatch), Some(position), Some(in_group)) =
            (&facts.dispatch, wave.position, wave.work_item(lane))
        else {
            bail!("This wave began before the debugger attached, so its coordinates are unknown.")
        };
        let (group, group_size) = (position.group, position.group_size);
        Ok(WorkItem { target: *target, wave, lane, dispatch, group, group_size, in_group })
    }

    fn in_grid(&self, axis: usize) -> u64 {
        coordinate(self.group, axis) * extent(self.dispatch.group_size, axis)
            + coordinate(self.in_group, axis)
    }

    fn linear_in_group(&self) -> u64 {
        linear(|axis| coordinate(self.in_group, axis), self.group_size)
    }

    fn offset(&self, axis: usize) -> Result<u64> {
        Launch::of(self.target.machine, self.target.modules)?.global_offset(self.target.machine, axis)
    }

    fn hidden_argument(&self, kind: &str) -> Result<u64> {
        Launch::of(self.target.machine, self.target.modules)?.hidden_argument(self.target.machine, kind)
    }
}

/// OpenCL defines ids and sizes beyond the last axis too.
fn coordinate(position: [u32; 3], axis: usize) -> u64 {
    position.get(axis).map_or(0, |&coordinate| coordinate.into())
}

fn extent(size: [u32; 3], axis: usize) -> u64 {
    size.get(axis).map_or(1, |&extent| extent.into())
}

fn volume(size: [u32; 3]) -> u64 {
    size.into_iter().map(u64::from).product()
}

fn linear(coordinate: impl Fn(usize) -> u64, size: [u32; 3]) -> u64 {
    (0..3).rev().fold(0u64, |sum, axis| sum.wrapping_mul(size[axis].into()).wrapping_add(coordinate(axis)))
}

/// `uint`, `float4` and their like.
pub fn named_type(name: &str) -> Option<Type> {
    let scalar_name = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let scalar = match scalar_name {
        "uchar" | "ushort" | "uint" | "ulong" => BUILTIN.named(&format!("unsigned {}", &scalar_name[1..]))?,
        "char" | "short" | "int" | "long" | "float" | "double" => BUILTIN.named(scalar_name)?,
        "half" => &BUILTIN.half,
        _ => return None,
    };
    let target = match &name[scalar_name.len()..] {
        "" => scalar.clone(),
        count => vector_type(scalar, count.parse().ok().filter(|count| VECTOR_LENGTHS.contains(count))?),
    };
    Some(Type::new(Some(name), None, TypeKind::Typedef(target)))
}

/// A vector of three takes the room of four.
fn vector_type(element: &Type, count: u64) -> Type {
    let size = element.size().map(|size| size * count.next_power_of_two());
    Type::new(None, size, types::vector_of(element, count).kind().clone())
}

/// The components that `.xyz`, `.rgba`, `.s01f`, `.lo`, `.hi`, `.even` or `.odd` picks from `count`.
fn swizzled_indices(name: &str, count: u64) -> Option<Vec<u64>> {
    let half = count.div_ceil(2);
    let by_letter = |letters: &str| -> Option<Vec<u64>> {
        name.chars().map(|letter| Some(letters.find(letter)? as u64)).collect()
    };
    let indices: Option<Vec<u64>> = match name {
        "lo" => Some((0..half).collect()),
        "hi" => Some((half..2 * half).collect()),
        "even" => Some((0..half).map(|index| 2 * index).collect()),
        "odd" => Some((0..half).map(|index| 2 * index + 1).collect()),
        _ if let Some(digits) = name.strip_prefix(['s', 'S']) => {
            digits.chars().map(|digit| digit.to_digit(16).map(u64::from)).collect()
        }
        _ => by_letter("xyzw").or_else(|| by_letter("rgba")),
    };
    indices.filter(|indices| !indices.is_empty())
}

impl Evaluator<'_> {
    /// Components of a vector, which can be assigned to if the vector can.
    pub fn swizzle(&self, value: &Value, vector: &Array, name: &str) -> Result<Value> {
        let count = vector.count().unwrap_or(0);
        let indices = (count <= 16 || name.len() == 1).then(|| swizzled_indices(name, count)).flatten();
        let indices = indices.with_context(|| format!("A vector has no component named {name}."))?;
        // The halves of a vector of three take in its padding.
        let limit = if ["hi", "odd"].contains(&name) { count.next_multiple_of(2) } else { count };
        ensure!(indices.iter().all(|&index| index < limit), ".{name} is beyond a vector of {count}.");
        if let [only] = indices[..] {
            return self.target.element(value, vector, only.into());
        }
        let size = self.target.size_of(&vector.element)?;
        let part = |index: &u64| Part {
            location: value.location().plus(index.wrapping_mul(size)),
            bits: size.saturating_mul(8),
        };
        // Only the program's own storage can be written in pieces.
        let home = if matches!(value.home, Home::Program) { Home::Program } else { Home::Nowhere };
        Ok(Value {
            ty: types::vector_of(&vector.element, indices.len() as u64),
            contents: Contents::At(Location::composite(indices.iter().map(part))),
            home,
            bit_size: None,
        })
    }

    /// `(float4)(a, b.xy, c)`, and `(float4)a` for copies of `a`. `None` leaves it to be an ordinary cast.
    pub fn vector_literal(&mut self, ty: &Type, operand: &Expression) -> Result<Option<Value>> {
        let is_opencls = |_: &&Array| ty.name().is_some_and(|name| named_type(name).is_some());
        let Some(vector) = types::as_vector(ty).filter(is_opencls) else {
            return Ok(None);
        };
        let count = vector.count().unwrap_or(0).min(16) as usize;
        let mut components = Vec::new();
        for part in operand.comma_separated() {
            let part = self.operand(part)?;
            match types::as_vector(&part.ty) {
                Some(inner) => {
                    for index in 0..inner.count().unwrap_or(0).min(16) {
                        components.push(self.target.element(&part, inner, index.into())?);
                    }
                }
                None => components.push(part),
            }
        }
        if let [only] = &components[..] {
            components = vec![only.clone(); count];
        }
        ensure!(components.len() == count, "A {ty} needs {count} components, not {}.", components.len());
        let mut bytes = Vec::new();
        for component in &components {
            bytes.extend(self.target.bytes(&self.target.cast(component, &vector.element)?)?);
        }
        bytes.resize(bytes.len() / count.max(1) * count.next_power_of_two(), 0);
        Ok(Some(Value::of_bytes(ty.clone(), &bytes)))
    }
}
