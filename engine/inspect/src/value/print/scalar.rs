//! Numbers, characters, enumerations and pointers, plainly or by a format letter.

use anyhow::{Result, anyhow};
use wavebreak_api::{Address, Space};
use wavebreak_symbols::{Enum, Pointer, Type, TypeKind};

use super::Printer;
use crate::value::float::FloatFormat;
use crate::value::register::FLAGS_TYPE;
use crate::value::target::StringEnd;
use crate::value::text::Encoding;
use crate::value::types::{self, Scalar};
use crate::value::{Number, Value, low_bits};

/// How much of a string is read when `print elements` is unlimited.
const LONGEST_STRING: usize = 16 << 20;

impl Printer<'_> {
    /// `value` gives the type and the width; its contents are `bits`.
    pub(super) fn scalar(&mut self, value: &Value, bits: u128) -> Result<()> {
        let ty = value.ty.stripped();
        let scalar = Scalar::of(ty).ok_or_else(|| anyhow!("a value of type `{ty}' cannot be shown"))?;
        let number = Number::decode(scalar, bits, value.width());
        match (self.format, scalar, ty.kind()) {
            (None | Some('f'), Scalar::Float(format), _) => self.put(format.text(bits)),
            (Some(letter), Scalar::Float(_), _) if letter != 'c' => self.by_letter(letter, value, bits)?,
            (Some(letter), ..) => self.by_letter(letter, value, number.to_integer() as u128)?,
            (None, _, TypeKind::Pointer(pointer)) => self.pointer(value, pointer, bits)?,
            (None, _, TypeKind::Enum(flags)) if ty.name() == Some(FLAGS_TYPE) => {
                self.register_flags(flags, bits)
            }
            (None, _, TypeKind::Enum(enumeration)) => self.enumerator(ty, enumeration, number.to_integer()),
            (None, _, TypeKind::MemberPointer { class, target }) => self.member_pointer(class, target, bits),
            _ if self.options.hexadecimal => self.by_letter('x', value, number.to_integer() as u128)?,
            _ if types::is_bool(ty) && self.target.is_fortran => {
                self.put(if bits == 0 { ".FALSE." } else { ".TRUE." })
            }
            _ if types::is_bool(ty) && bits <= 1 => self.put(bits == 1),
            _ => {
                self.integer(number);
                if let Some(encoding) = types::encoding(&value.ty) {
                    self.out.push(' ');
                    encoding.character(&mut self.out, number.to_integer() as u32);
                }
            }
        }
        Ok(())
    }

    pub(super) fn integer(&mut self, number: Number) {
        match number {
            // Formatting 128 bits is several times slower.
            Number::Integer { value, .. } if let Ok(small @ 0..) = i64::try_from(value) => self.put(small),
            Number::Integer { value, signed: false } => self.put(value as u128),
            _ => self.put(number.to_integer()),
        }
    }

    fn by_letter(&mut self, letter: char, value: &Value, bits: u128) -> Result<()> {
        let size = value.ty.size().unwrap_or(8).min(16) as usize;
        let bits = bits & low_bits(size as u32 * 8);
        let signed = |width| Number::decode(Scalar::Integer { signed: true }, bits, width);
        let is_unsigned = Scalar::of(&value.ty) == Some(Scalar::Integer { signed: false });
        let space = match types::as_pointer(&value.ty) {
            Some(_) => self.target.pointed_address(&Value::of_bits(value.ty.clone(), bits))?.space,
            None => Space::Global,
        };
        if space != Space::Global && matches!(letter, 'x' | 'z' | 'o' | 't' | 'd' | 'u') {
            self.put(format_args!("{}#", space.name()));
        }
        match (letter, size) {
            ('x', _) => self.put(format_args!("{bits:#x}")),
            ('z', _) => self.put(format_args!("0x{bits:00$x}", size * 2)),
            ('o', _) if bits == 0 => self.put(0),
            ('o', _) => self.put(format_args!("0{bits:o}")),
            ('t', _) => self.put(format_args!("{bits:b}")),
            ('a', _) => self.address(Address { space, offset: bits as u64 }),
            ('c', _) => {
                self.put(format_args!(
                    "{} ",
                    if is_unsigned { (bits as u8).into() } else { signed(8).to_integer() }
                ));
                Encoding::NARROW.character(&mut self.out, bits as u32);
            }
            ('f', 4) => self.put(FloatFormat::Single.text(bits)),
            ('f', 8) => self.put(FloatFormat::Double.text(bits)),
            ('u', _) => self.put(bits),
            ('f', _) if is_unsigned => self.put(bits),
            _ => self.integer(signed(size as u64 * 8)),
        }
        Ok(())
    }

    /// With the symbol that it lies in.
    pub(super) fn address(&mut self, address: Address) {
        let is_shown = self.options.addresses || self.format == Some('a');
        let gap = if is_shown { " " } else { "" };
        if is_shown {
            self.put(address);
        }
        let is_global = address.space == Space::Global && address.offset != 0;
        let Some(symbol) = is_global.then(|| self.target.modules.symbol_offset(address.offset)).flatten()
        else {
            return;
        };
        // gfortran numbers the symbols of saved variables.
        let name = match symbol.name.split_once('.') {
            Some((name, number)) if self.target.is_fortran && number.parse::<u32>().is_ok() => name,
            _ => &symbol.name,
        };
        match symbol.offset {
            0 => self.put(format_args!("{gap}<{name}>")),
            offset => self.put(format_args!("{gap}<{name}+{offset}>")),
        }
    }

    fn pointer(&mut self, value: &Value, pointer: &Pointer, bits: u128) -> Result<()> {
        let value = Value::of_bits(value.ty.clone(), bits);
        let address = self.target.pointed_address(&value)?;
        let start = self.out.len();
        self.address(address);
        if let Some(encoding) = types::encoding(&pointer.target)
            && !self.target.is_null(&value)?
        {
            self.put(if self.out.len() > start { " " } else { "" });
            self.c_string(address, encoding);
        }
        Ok(())
    }

    /// Returns how many bytes of memory it showed.
    pub(super) fn c_string(&mut self, address: Address, encoding: Encoding) -> u64 {
        let (bytes, end) =
            self.target.c_string(address, encoding.width, self.element_limit().min(LONGEST_STRING));
        if !bytes.is_empty() || !matches!(end, StringEnd::Unreadable(_)) {
            let threshold = self.repeat_threshold();
            encoding.string(&mut self.out, &bytes, usize::MAX, threshold);
        }
        match end {
            StringEnd::Zero => return (bytes.len() + encoding.width) as u64,
            StringEnd::Limit => self.put("..."),
            StringEnd::Unreadable(address) => {
                self.put(format_args!("<error: Cannot access memory at address {address}>"))
            }
        }
        bytes.len() as u64
    }

    fn enumerator(&mut self, ty: &Type, enumeration: &Enum, number: i128) {
        let name = |name: &str| types::enumerator_name(ty, enumeration, name);
        let all = || enumeration.enumerators.iter();
        if let Some(exact) = all().find(|enumerator| enumerator.value == number) {
            return self.put(name(&exact.name));
        }
        let is_flag = |value: i128| value.count_ones() <= 1;
        if number <= 0 || !all().all(|enumerator| is_flag(enumerator.value)) {
            return self.put(number);
        }
        let (mut rest, mut names) = (number, Vec::new());
        for flag in all() {
            if rest & flag.value != 0 {
                rest &= !flag.value;
                names.push(name(&flag.name));
            }
        }
        names.extend((rest != 0).then(|| format!("unknown: {rest:#x}")));
        self.put(format_args!("({})", names.join(" | ")));
    }

    /// Each enumerator is the mask of one field.
    fn register_flags(&mut self, flags: &Enum, bits: u128) {
        self.put("[ ");
        for field in &flags.enumerators {
            match (bits & field.value as u128) >> field.value.trailing_zeros().min(127) {
                0 => {}
                _ if field.value.count_ones() == 1 => self.put(format_args!("{} ", field.name)),
                number => self.put(format_args!("{}={number} ", field.name)),
            }
        }
        self.put(']');
    }

    fn member_pointer(&mut self, class: &Type, target: &Type, bits: u128) {
        let (class, word) = (self.target.modules.resolve(class), bits as u64);
        if types::as_function(target).is_some() {
            return self.method_pointer(&class, word);
        }
        let members = types::as_struct(&class).map_or(&[][..], |description| &description.members);
        match members
            .iter()
            .find(|member| member.bit_offset / 8 == word)
            .and_then(|member| member.name.as_ref())
        {
            Some(name) => self.put(format_args!("&{class}::{name}")),
            None if word == u64::MAX => self.put("NULL"),
            None => self.put(word),
        }
    }

    /// An odd `word` is one more than an offset into the vtable.
    fn method_pointer(&mut self, class: &Type, word: u64) {
        match class.methods().iter().find(|method| method.vtable_slot == Some(word / 8)) {
            _ if word == 0 => self.put("NULL"),
            _ if word & 1 == 0 => self.address(Address::global(word)),
            Some(method) => self.put(format_args!("&virtual {class}::{}", method.name)),
            None => self.put(format_args!("&virtual table offset {}", word / 8)),
        }
    }
}
