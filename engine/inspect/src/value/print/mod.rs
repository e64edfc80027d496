//! Values as gdb writes them.

mod array;
mod examine;
mod fortran;
mod library;
mod scalar;
mod structure;

use std::fmt::{Display, Write};

use anyhow::{Error, Result, bail};
use wavebreak_api::{Address, PrintOptions};
use wavebreak_symbols::location::Unavailable;
use wavebreak_symbols::{Type, TypeKind};

use super::types::{self, Scalar};
use super::{Shape, Target, Value};

/// gdb's `max-depth`.
const DEEPEST_AGGREGATE: usize = 20;
/// The limit on elements holds for each array by itself, so nested ones need a limit on the whole.
const LONGEST_TEXT: usize = 1 << 20;
const LONGEST_UNLIMITED_TEXT: usize = 256 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// As `print` shows it, with a pointer's type.
    Alone,
    /// As `info locals` shows it.
    Listed,
    /// As a backtrace shows an argument: `...` for all but scalars.
    Brief,
}

pub fn check_format(format: Option<char>) -> Result<()> {
    match format {
        None | Some('x' | 'z' | 'o' | 't' | 'd' | 'u' | 'c' | 'f' | 'a' | 's') => Ok(()),
        Some('i') => bail!("Format letter \"i\" is meaningless in \"print\" command."),
        Some(letter) => bail!("Undefined output format \"{letter}\"."),
    }
}

struct Printer<'a> {
    target: &'a Target<'a>,
    options: &'a PrintOptions,
    /// The letter that applies to each scalar.
    format: Option<char>,
    style: Style,
    out: String,
    depth: usize,
    /// The static members being printed, which may hold themselves.
    open_statics: Vec<Option<Address>>,
    /// Within what a smart pointer points to, further ones are not followed.
    is_following: bool,
}

impl Target<'_> {
    /// As the language in use writes it.
    pub fn type_name(&self, ty: &Type) -> String {
        if self.is_fortran { super::fortran::spelling(ty) } else { ty.to_string() }
    }

    /// Fails only if the value as a whole cannot be read; a part that cannot says so in its place.
    pub fn print(&self, value: &Value, options: &PrintOptions, style: Style) -> Result<String> {
        let mut printer = Printer::new(self, options, style);
        printer.outermost(value)?;
        Ok(printer.out)
    }
}

impl<'a> Printer<'a> {
    fn new(target: &'a Target<'a>, options: &'a PrintOptions, style: Style) -> Printer<'a> {
        let format = options.format.filter(|letter| *letter != 's');
        Printer {
            target,
            options,
            format,
            style,
            out: String::new(),
            depth: 0,
            open_statics: Vec::new(),
            is_following: false,
        }
    }

    fn put(&mut self, text: impl Display) {
        _ = write!(self.out, "{text}");
    }

    fn element_limit(&self) -> usize {
        self.options.max_elements.unwrap_or(usize::MAX)
    }

    fn repeat_threshold(&self) -> usize {
        self.options.repeat_threshold.unwrap_or(usize::MAX)
    }

    fn is_full(&self) -> bool {
        self.out.len() > self.options.max_elements.map_or(LONGEST_UNLIMITED_TEXT, |_| LONGEST_TEXT)
    }

    fn outermost(&mut self, value: &Value) -> Result<()> {
        if let Some(reason) = value.missing() {
            self.put(format_args!("<{reason}>"));
            return Ok(());
        }
        let is_elided = self.style == Style::Brief && !is_scalar(&value.ty);
        if !is_elided && value.ty.size().is_some_and(|size| size > 0) && value.address().is_some() {
            self.target.read(value, &mut [0])?;
        }
        let value = match self.style {
            Style::Alone => self.announce_type(value),
            _ => value.clone(),
        };
        self.value(&value);
        Ok(())
    }

    /// Writes `(type) ` before a pointer or reference, and returns the value to show after it.
    fn announce_type(&mut self, value: &Value) -> Value {
        let derived = self.options.dynamic_types.then(|| self.as_derived(value)).flatten();
        let shown = derived.as_ref().unwrap_or(value);
        let is_plain_string = |target: &Type| {
            let unnamed = types::aliases(&shown.ty).all(|alias| alias.name().is_none());
            unnamed && types::aliases(target).find_map(Type::name) == Some("char")
        };
        let is_announced = match types::as_pointer(&shown.ty) {
            Some(pointer) => self.format.is_none() && !is_plain_string(&pointer.target),
            None => derived.is_some() || types::as_reference(&shown.ty).is_some(),
        };
        if is_announced {
            self.put(format_args!("({}) ", self.target.type_name(&shown.ty)));
        }
        shown.clone()
    }

    /// An object, or a pointer or reference to one, with the type that it really has.
    fn as_derived(&self, value: &Value) -> Option<Value> {
        let TypeKind::Pointer(pointer) = value.ty.stripped().kind() else {
            return self.target.most_derived(value).filter(|whole| !types::is_same(&whole.ty, &value.ty));
        };
        let whole = self.target.most_derived(&self.target.dereference(value).ok()?)?;
        let derived = wavebreak_symbols::Pointer { target: whole.ty.clone(), ..pointer.clone() };
        Some(Value::of_bits(Type::unnamed(TypeKind::Pointer(derived)), whole.address()?.offset.into()))
    }

    fn value(&mut self, value: &Value) {
        let start = self.out.len();
        if let Err(error) = self.try_value(value) {
            self.out.truncate(start);
            self.error(&error);
        }
    }

    fn error(&mut self, error: &Error) {
        match error.downcast_ref::<Unavailable>() {
            Some(reason) => self.put(format_args!("<{reason}>")),
            None => self.put(format_args!("<error: {error}>")),
        }
    }

    fn try_value(&mut self, value: &Value) -> Result<()> {
        let ty = value.ty.stripped();
        match ty.kind() {
            _ if self.style == Style::Brief && !is_scalar(ty) => self.put("..."),
            TypeKind::Void => self.put("void"),
            TypeKind::Unknown(reason) => self.put(format_args!("<unknown type: {reason}>")),
            TypeKind::Function(_) => self.function(value)?,
            TypeKind::Pointer(_) if types::as_reference(ty).is_some() => self.reference(value)?,
            TypeKind::Array(_) | TypeKind::String { .. }
                if Shape::of(ty).is_none()
                    && let Some(reason) = value.missing() =>
            {
                return Err(reason.into());
            }
            TypeKind::Array(array) if array.is_column_major => self.fortran_array(value)?,
            TypeKind::Array(array) => self.array(value, array)?,
            TypeKind::String { .. } => self.fortran_string(value)?,
            TypeKind::Struct(_) if self.target.is_fortran => self.derived_type(value)?,
            TypeKind::Struct(_) if Scalar::of(ty).is_none() || self.options.raw => self.structure(value)?,
            _ if let Some(part) = types::complex_part(ty) => self.complex(value, part)?,
            _ => self.scalar(value, self.target.bits(value)?)?,
        }
        Ok(())
    }

    /// Writes `{`, what `inside` writes and `}`, unless that is too deep.
    fn braced(&mut self, inside: impl FnOnce(&mut Self)) {
        if self.depth >= DEEPEST_AGGREGATE || self.is_full() {
            return self.put("{...}");
        }
        self.out.push('{');
        self.depth += 1;
        inside(self);
        self.depth -= 1;
        self.out.push('}');
    }

    /// Starts a member: on a line of its own in the pretty style.
    fn begin_item(&mut self, is_first: bool) {
        match (self.options.pretty, is_first) {
            (true, true) => self.new_line(self.depth),
            (true, false) => {
                self.out.push(',');
                self.new_line(self.depth);
            }
            (false, true) => {}
            (false, false) => self.put(", "),
        }
    }

    fn end_items(&mut self) {
        if self.options.pretty {
            self.new_line(self.depth - 1);
        }
    }

    fn new_line(&mut self, depth: usize) {
        self.put(format_args!("\n{:1$}", "", 2 * depth));
    }

    fn reference(&mut self, value: &Value) -> Result<()> {
        match value.synthetic_target() {
            Some(_) => self.put("<synthetic pointer>: "),
            None if self.options.addresses => {
                self.put(format_args!("@{}: ", self.target.pointed_address(value)?))
            }
            None => {}
        }
        let referent = self.target.referent(value.clone())?;
        anyhow::ensure!(types::as_reference(&referent.ty).is_none(), "a reference to a reference");
        self.value(&referent);
        Ok(())
    }

    fn function(&mut self, value: &Value) -> Result<()> {
        let address = self.target.as_address(value)?;
        match self.format {
            Some(_) => self.scalar(&value.address_of()?, address.offset.into())?,
            None => {
                self.put(format_args!("{{{}}} ", self.target.type_name(&value.ty)));
                self.address(address);
            }
        }
        Ok(())
    }

    fn complex(&mut self, value: &Value, part: Type) -> Result<()> {
        let [before, between, after] =
            if self.target.is_fortran { ["(", ",", ")"] } else { ["", " + ", "i"] };
        self.put(before);
        self.try_value(&value.part(part.clone(), 0))?;
        self.put(between);
        self.try_value(&value.part(part.clone(), self.target.size_of(&part)?))?;
        self.put(after);
        Ok(())
    }
}

/// For a reference, what it refers to decides.
fn is_scalar(ty: &Type) -> bool {
    let ty = types::without_reference(ty);
    let is_aggregate =
        matches!(ty.stripped().kind(), TypeKind::Struct(_) | TypeKind::Array(_) | TypeKind::String { .. });
    Scalar::of(ty).is_some() || !is_aggregate
}
