//! HIP's short vectors, whose own members are a maze of bases and unions.

use super::{Collection, Labels, Layout};
use crate::value::types::{self, BUILTIN};
use crate::value::{Type, Value};

const COMPONENTS: [&str; 4] = ["x", "y", "z", "w"];

pub fn vector(value: &Value) -> Option<Collection> {
    let (element, length) = layout(value.ty.stripped())?;
    Some(Collection {
        title: String::new(),
        length,
        layout: Layout::Array(value.retyped(element.array_of(length))),
        element,
        labels: Labels::Names(COMPONENTS.get(..length as usize)?),
    })
}

fn layout(ty: &Type) -> Option<(Type, u64)> {
    match ty.name()? {
        "__half2" | "__half2_raw" => Some((BUILTIN.half.clone(), 2)),
        "__hip_bfloat162" | "__hip_bfloat162_raw" => Some((BUILTIN.brain.clone(), 2)),
        name if let Some(packed) = name.strip_prefix("__hip_fp8x") => {
            let (count, format) = packed.split_once('_')?;
            Some((types::well_known(&format!("__hip_fp8_{format}"))?, count.parse().ok()?))
        }
        _ if types::template_name(ty)? == "HIP_vector_type" => {
            let [element, count] = &types::as_struct(ty)?.template_arguments[..] else { return None };
            Some((element.ty.clone(), count.value?.try_into().ok()?))
        }
        _ => None,
    }
}
