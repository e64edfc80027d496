//! Functions that run in the debugger, and so work on a GPU and in a condition too: gdb's convenience
//! functions, and the accessors of library types.

use anyhow::{Result, anyhow, bail, ensure};

use super::evaluate::Evaluator;
use super::tree::BinaryOperator;
use crate::value::types::{self, BUILTIN, Scalar};
use crate::value::{Container, Value};

pub const CONVENIENCE_FUNCTIONS: [&str; 8] =
    ["_streq", "_strlen", "_regex", "_isvoid", "_creal", "_cimag", "_nth", "_mx_get_scaled_float"];

impl Evaluator<'_> {
    pub fn convenience_function(&mut self, name: &str, arguments: &[Value]) -> Result<Option<Value>> {
        let target = self.target;
        let text = |value| if target.types_only { Ok(Vec::new()) } else { target.text(value) };
        Ok(Some(match (name, arguments) {
            ("_streq", [left, right]) => self.truth(text(left)? == text(right)?),
            ("_strlen", [string]) => Value::int(text(string)?.len() as i32),
            ("_regex", [string, pattern]) => {
                let pattern = format!("^(?:{})", String::from_utf8_lossy(&text(pattern)?));
                let regex =
                    regex::bytes::Regex::new(&pattern).map_err(|_| anyhow!("Invalid regular expression."))?;
                self.truth(regex.is_match(&text(string)?))
            }
            ("_isvoid", [value]) => Value::int(types::is_void(&value.ty).into()),
            ("_creal" | "_cimag", [number]) => {
                let part =
                    types::complex_part(&number.ty).ok_or_else(|| anyhow!("expected a complex number"))?;
                Value::of_real(part, target.complex(number)?[usize::from(name == "_cimag")])
            }
            ("_nth", [container, index]) => {
                let container =
                    target.container(container)?.ok_or_else(|| anyhow!("$_nth needs a container."))?;
                container.nth(&target, target.integer(index)?)?
            }
            ("_mx_get_scaled_float", [value]) => self.scaled(value, &Value::int(1))?,
            ("_mx_get_scaled_float", [value, scale]) => self.scaled(value, scale)?,
            _ if CONVENIENCE_FUNCTIONS.contains(&name) => {
                bail!("${name} does not take {} arguments.", arguments.len())
            }
            _ => return Ok(None),
        }))
    }

    /// An FP8, FP6 or FP4 number, or a short vector of them, times a scale, as floats.
    fn scaled(&mut self, value: &Value, scale: &Value) -> Result<Value> {
        let target = self.target;
        let mut scale_one = |number: &Value| {
            let is_tiny =
                matches!(Scalar::of(&number.ty), Some(Scalar::Float(_))) && number.ty.size() == Some(1);
            ensure!(is_tiny, "$_mx_get_scaled_float needs an FP8, FP6 or FP4 value, not a `{}'.", value.ty);
            self.binary(BinaryOperator::Multiply, &target.cast(number, &BUILTIN.float)?, scale)
        };
        match target.container(value)? {
            Some(Container::Collection(vector)) if vector.title.is_empty() => {
                let results: Result<Vec<_>> =
                    vector.elements(&target, 0).map(|element| scale_one(&element?)).collect();
                target.array_from(&results?)
            }
            _ => scale_one(value),
        }
    }

    /// `size()`, `get()` and their like, which an optimised program has no code for.
    pub fn library_method(
        &mut self,
        object: &Value,
        name: &str,
        arguments: &[Value],
    ) -> Result<Option<Value>> {
        let target = self.target;
        let Some(container) = target.container(object)? else { return Ok(None) };
        Ok(Some(match (name, arguments, container.length(), &container) {
            ("size" | "length", [], Some(length), _) => Value::size_t(length),
            ("empty", [], Some(length), _) => Value::bool(length == 0),
            ("front", [], Some(_), _) => container.nth(&target, 0)?,
            ("back", [], Some(length), _) => container.nth(&target, i128::from(length.max(1)) - 1)?,
            ("at" | "operator[]", [index], Some(_), _) => self.index(object.clone(), index.clone())?,
            ("data" | "c_str", [], ..) if let Some(array) = container.array() => {
                target.decayed(array.clone())?
            }
            ("contains", [key], _, Container::Collection(collection)) => {
                Value::bool(self.find_key(collection, key)?.is_some())
            }
            ("get", [], _, Container::Pointer { pointer, .. }) => pointer.clone(),
            ("has_value", [], _, Container::Holder { held, .. }) => Value::bool(held.is_some()),
            ("value" | "load", [], _, Container::Holder { .. }) => container.held(&target)?,
            _ => return Ok(None),
        }))
    }
}
