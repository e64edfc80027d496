//! The kernels of a code object, from its `NT_AMDGPU_METADATA` note.

use object::elf::NoteType;
use rmpv::Value;

use crate::elf::Elf;
use crate::names::demangle;

const METADATA: NoteType = NoteType(32);
const DEEPEST_NESTING: usize = 32;
const HIDDEN: &str = "hidden_";

#[derive(Clone, Debug, PartialEq)]
pub struct Kernel {
    /// Demangled, with its parameters.
    pub name: String,
    /// Of its code. Its descriptor's is the same with `.kd` added.
    pub linkage_name: String,
    /// In order, without those that the runtime adds.
    pub arguments: Vec<KernelArgument>,
    /// The bytes of LDS that each work-group has before any that a launch adds.
    pub local_size: u64,
    pub is_opencl: bool,
    hidden_arguments: Vec<KernelArgument>,
}

impl Kernel {
    /// One that the runtime adds, such as `global_offset_x`, unless the kernel has no use for it.
    pub fn hidden_argument(&self, kind: &str) -> Option<&KernelArgument> {
        self.hidden_arguments.iter().find(|argument| argument.kind.strip_prefix(HIDDEN) == Some(kind))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct KernelArgument {
    pub name: Option<String>,
    /// In the kernel argument segment.
    pub offset: u64,
    pub size: u64,
    /// Such as `by_value` or `global_buffer`.
    pub kind: String,
}

impl KernelArgument {
    pub fn is_pointer(&self) -> bool {
        self.kind == "global_buffer"
    }
}

pub(crate) fn kernels(elf: &Elf) -> Vec<Kernel> {
    let read = |mut note: &[u8]| rmpv::decode::read_value_with_max_depth(&mut note, DEEPEST_NESTING);
    let notes =
        elf.notes(b"AMDGPU", METADATA).filter_map(|note| elf.warnings.check("kernel metadata", read(note)));
    notes.flat_map(|note| list(&note["amdhsa.kernels"]).filter_map(kernel).collect::<Vec<_>>()).collect()
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn kernel(description: &Value) -> Option<Kernel> {
    let linkage_name = description[".symbol"].as_str()?.trim_end_matches(super::DESCRIPTOR_SUFFIX);
    let arguments = list(&description[".args"]).filter_map(argument);
    let (hidden_arguments, arguments) = arguments.partition(|argument| argument.kind.starts_with(HIDDEN));
    Some(Kernel {
        name: demangle::with_parameters(linkage_name),
        linkage_name: linkage_name.to_owned(),
        arguments,
        // HIP's kernels state the language of the device library too, but name no argument's type.
        is_opencl: list(&description[".args"]).any(|argument| argument[".type_name"].is_str()),
        hidden_arguments,
        local_size: description[".group_segment_fixed_size"].as_u64().unwrap_or(0),
    })
}

fn argument(description: &Value) -> Option<KernelArgument> {
    Some(KernelArgument {
        name: description[".name"].as_str().map(str::to_owned),
        offset: description[".offset"].as_u64()?,
        size: description[".size"].as_u64()?,
        kind: description[".value_kind"].as_str()?.to_owned(),
    })
}
