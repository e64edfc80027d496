//! Corrects what clang says of the variables in the functions that it outlines for OpenMP.

use crate::{BaseKind, LocationList, Pointer, PointerKind, Type, TypeKind, Variable};

/// The last that clang makes to share out a loop. The private copies follow it.
const LAST_OF_SCHEDULE: &str = ".omp.is_last";
/// The hidden parameter that comes before an array of that length.
const ARRAY_LENGTH: &str = "vla";
/// `lit1, swap, xderef`.
const BY_ADDRESS_MARKER: [u8; 3] = [gimli::DW_OP_lit1.0, gimli::DW_OP_swap.0, gimli::DW_OP_xderef.0];

/// `variables` are those of one scope, in their order.
pub(crate) fn correct_variables(variables: &mut Vec<Variable>) {
    if !variables.iter().any(is_bookkeeping) {
        return;
    }
    relocate_loop_indices(variables);
    restore_references(variables);
    // The original of a private copy is still passed, and would hide it.
    let locals = variables.iter().filter(|variable| !variable.is_parameter);
    let locals: Vec<_> = locals.map(|local| local.name.clone()).collect();
    variables.retain(|variable| {
        !(is_bookkeeping(variable) || (variable.is_parameter && locals.contains(&variable.name)))
    });
}

fn is_bookkeeping(variable: &Variable) -> bool {
    const PREFIXES: [&str; 6] =
        [".omp.", ".capture_expr.", ".global_tid.", ".bound_tid.", ".previous.", ".linear."];
    let name = variable.name.as_str();
    variable.is_artificial
        && (PREFIXES.iter().any(|prefix| name.starts_with(prefix))
            || (variable.is_parameter && ["dyn_ptr", ARRAY_LENGTH].contains(&name)))
}

/// On a GPU, a variable that is captured by reference is described as a marked pointer to it.
fn restore_references(variables: &mut [Variable]) {
    let mut follows_length = false;
    for variable in variables.iter_mut().filter(|variable| variable.is_parameter) {
        let is_array =
            std::mem::replace(&mut follows_length, variable.is_artificial && variable.name == ARRAY_LENGTH);
        let is_marked = matches!(&variable.location, LocationList::Everywhere(place) if place.bytes().ends_with(&BY_ADDRESS_MARKER));
        if let TypeKind::Pointer(pointer) = variable.ty.stripped().kind()
            && is_marked
            && !is_array
        {
            let reference = Pointer { kind: PointerKind::Reference, ..pointer.clone() };
            variable.ty = Type::new(None, variable.ty.size(), TypeKind::Pointer(reference));
        }
    }
}

/// Unless a loop's length is constant, clang makes each index twice: once to test whether the loop runs at
/// all, and once for its body. Only the first is described, and keeps its first value for ever.
///
/// Unoptimised, slots are laid out in the order in which they are made, and the second indices are made
/// right after the private copies.
fn relocate_loop_indices(variables: &mut [Variable]) {
    let Some(schedule_end) = variables.iter().position(|variable| variable.name == LAST_OF_SCHEDULE) else {
        return;
    };
    let Some(schedule_start) = variables.iter().position(|variable| variable.name == ".omp.iv") else {
        return;
    };
    let (Some(first), Some(last)) = (slot(&variables[schedule_start]), slot(&variables[schedule_end])) else {
        return;
    };
    let (schedule, private) = variables.split_at_mut(schedule_end);
    let mut frame = Frame::after(private, first < last);
    for index in schedule
        .iter_mut()
        .skip(schedule_start)
        .filter(|variable| variable.is_artificial && !is_bookkeeping(variable))
    {
        let offset = frame.as_mut().and_then(|frame| frame.allocate(&index.ty));
        index.location = match (&index.location, offset) {
            (LocationList::Everywhere(place), Some(offset)) => {
                LocationList::Everywhere(place.at_frame_offset(offset))
            }
            _ => LocationList::Absent,
        };
    }
}

fn slot(variable: &Variable) -> Option<i64> {
    let LocationList::Everywhere(place) = &variable.location else { return None };
    place.frame_offset()
}

/// The end of a frame's slots so far.
struct Frame {
    end: i64,
    grows_upward: bool,
}

impl Frame {
    /// `None` if clang may have made slots for these that it does not describe.
    fn after(variables: &[Variable], grows_upward: bool) -> Option<Frame> {
        let end = |variable: &Variable| {
            let is_plain = !matches!(variable.ty.stripped().kind(), TypeKind::Pointer(pointer) if pointer.kind != PointerKind::Pointer);
            let start = slot(variable).filter(|_| is_plain)?;
            if grows_upward { start.checked_add_unsigned(variable.ty.size()?) } else { Some(start) }
        };
        // What the body declares without a block of its own comes after the indices.
        let private = variables.iter().filter(|variable| variable.is_artificial);
        let ends = private.map(end).collect::<Option<Vec<_>>>()?.into_iter();
        Some(Frame { end: if grows_upward { ends.max() } else { ends.min() }?, grows_upward })
    }

    /// `None` for an iterator, whose alignment is not known here.
    fn allocate(&mut self, ty: &Type) -> Option<i64> {
        let is_scalar = matches!(
            ty.stripped().kind(),
            TypeKind::Pointer(_) | TypeKind::Base(BaseKind::Signed | BaseKind::Unsigned)
        );
        let size = ty.size().filter(|size| is_scalar && (1..=8).contains(size))? as i64;
        let start = match self.grows_upward {
            true => self.end.checked_add(size - 1)?,
            false => self.end.checked_sub(size)?,
        };
        let start = start - start.rem_euclid(size);
        self.end = if self.grows_upward { start.checked_add(size)? } else { start };
        Some(start)
    }
}
