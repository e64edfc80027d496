//! Enumerators and the macros that serve as such.

use std::collections::HashMap;
use std::sync::LazyLock;

use wavebreak_api::Api;

use crate::table::{Table, items};
use crate::{Function, Parameter};

static CONSTANTS: LazyLock<Table> = LazyLock::new(|| Table::new(include_str!("../tables/constants.txt")));

/// By value; of several names for one, the shortest comes first, which is the one without a vendor.
static GROUPS: LazyLock<HashMap<&str, Vec<Constant>>> = LazyLock::new(|| {
    let mut groups: HashMap<_, Vec<_>> = HashMap::new();
    for (constant, own) in CONSTANTS.rows().iter().filter_map(|&row| parse(row)) {
        items(own).for_each(|group| groups.entry(group).or_default().push(constant));
    }
    groups.values_mut().for_each(|group| group.sort_by_key(|constant| (constant.value, constant.name.len())));
    groups
});

/// Below this, the values of OpenGL and EGL mean something else in each group.
const FIRST_UNIQUE_VALUE: i64 = 0x100;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Constant {
    pub name: &'static str,
    pub value: i64,
}

impl Constant {
    pub fn named(name: &str) -> Option<Constant> {
        let has_prefix = ["GL", "EGL_", "CL_", "hip", "HIP"].iter().any(|prefix| name.starts_with(prefix));
        Some(parse(has_prefix.then(|| CONSTANTS.row(name))??)?.0)
    }
}

impl Parameter {
    /// The constants that it takes, among them those that spell `value`, if any do.
    pub fn constants_for(&self, value: i64) -> Vec<Constant> {
        let ty = self.ty.bare().0;
        let mut constants = group(self.group.unwrap_or(ty)).to_vec();
        if ty == "GLbitfield" || (ty.starts_with("cl_") && self.ty.size() == 8) {
            constants.retain(|constant| constant.value.count_ones() == 1 || constant.value == value);
        } else if constants.iter().all(|constant| constant.value != value) {
            // The registries' groups are incomplete.
            constants = match (ty, self.name) {
                ("GLenum", _) => with_value("GL_", value),
                ("EGLenum", _) | ("EGLint", "attribute" | "name") => with_value("EGL_", value),
                _ if ty.starts_with("cl_") && ty.ends_with("_info") => with_value("CL_", value),
                _ => Vec::new(),
            };
        }
        constants
    }
}

impl Function {
    /// What its errors are called.
    pub fn errors(&self) -> &'static [Constant] {
        group(match self.api {
            Api::OpenCl => "ErrorOfOpenCl",
            Api::OpenGl => "ErrorCode",
            Api::Hip => self.result.0,
        })
    }
}

fn group(name: &str) -> &'static [Constant] {
    GROUPS.get(name).map_or(&[], Vec::as_slice)
}

fn with_value(prefix: &str, value: i64) -> Vec<Constant> {
    let rows = CONSTANTS.rows().iter().filter(|(name, _)| name.starts_with(prefix));
    let constants = rows.filter_map(|&row| Some(parse(row)?.0));
    let matching = constants.filter(|constant| constant.value == value && value >= FIRST_UNIQUE_VALUE);
    matching
        .min_by_key(|constant| (constant.name.contains("_BIT"), constant.name.len()))
        .into_iter()
        .collect()
}

/// Also gives the list of its groups.
fn parse((name, rest): (&'static str, &'static str)) -> Option<(Constant, &'static str)> {
    let (value, groups) = rest.split_once('\t').unwrap_or((rest, ""));
    Some((Constant { name, value: value.parse().ok()? }, groups))
}

#[cfg(test)]
mod tests {
    use crate::FunctionId;

    fn name(function: &str, parameter: &str, value: i64) -> Option<&'static str> {
        let function = FunctionId::named(function).unwrap().function();
        let constants = function.parameters[function.position_of(parameter).unwrap()].constants_for(value);
        constants.iter().find(|constant| constant.value == value).map(|constant| constant.name)
    }

    #[test]
    fn a_value_has_a_name_only_where_its_parameter_takes_constants() {
        assert_eq!(name("glDrawArrays", "mode", 1), Some("GL_LINES"));
        assert_eq!(name("glDepthMask", "flag", 1), Some("GL_TRUE"));
        assert_eq!(name("eglBindAPI", "api", 0x30a2), Some("EGL_OPENGL_API"));
        assert_eq!(name("clGetDeviceInfo", "param_name", 0x102b), Some("CL_DEVICE_NAME"));
        assert_eq!(name("glDrawArrays", "count", 1), None);
        assert_eq!(name("clEnqueueNDRangeKernel", "work_dim", 1), None);
    }
}
