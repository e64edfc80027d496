//! Where the functions of OpenCL, OpenGL and HIP begin. Their libraries have only symbols, or not even those.

use std::ops::Range;
use std::sync::Arc;

use wavebreak_api::CodeAddress;
use wavebreak_calls::FunctionId;

use crate::{FileAddress, LoadedModule, Module, ModuleMap, bytes};

/// The libraries that programs call,
const FRONT_LIBRARIES: [&str; 9] = [
    "libGL.",
    "libGLX.",
    "libGLES",
    "libEGL.",
    "libOpenGL.",
    "libOSMesa.",
    "libOpenCL.",
    "libamdhip64.",
    "libhiprtc.",
];
/// and parts of the names of those behind them.
const BACK_LIBRARIES: [&str; 7] =
    [DISPATCH_LIBRARY, "libGLX_", "libEGL_", "libglapi", "libgallium", "_dri.so", "libamdocl"];
/// libglvnd's, whose nameless stubs are what `*GetProcAddress` gives.
const DISPATCH_LIBRARY: &str = "libGLdispatch.";
const DISPATCH_STUB_SIZE: usize = 32;

impl Module {
    /// Whether it is part of an API, so that its calls are not the program's.
    pub fn implements_api(&self) -> bool {
        FRONT_LIBRARIES.iter().chain(&BACK_LIBRARIES).any(|part| self.file_name().contains(part))
    }

    fn file_name(&self) -> &str {
        self.name().rsplit('/').next().unwrap_or_default()
    }

    /// By address.
    fn api_entries(&self) -> &[(FileAddress, FunctionId)] {
        self.api_entries.get_or_init(|| {
            let mut entries = match self.file_name() {
                name if name.starts_with(DISPATCH_LIBRARY) => self.dispatch_stubs().unwrap_or_default(),
                name if FRONT_LIBRARIES.iter().any(|front| name.starts_with(front)) => self.api_exports(),
                _ => Vec::new(),
            };
            entries.sort_unstable();
            entries.dedup_by_key(|(address, _)| *address);
            entries
        })
    }

    fn api_exports(&self) -> Vec<(FileAddress, FunctionId)> {
        // Two of HIP's are C++, whose linkage names are `_Z`, the length, the name and the parameters.
        let unmangled = |name: &str| {
            let rest = name.strip_prefix("_Z")?;
            let (length, rest) = rest.split_at(rest.find(|letter: char| !letter.is_ascii_digit())?);
            FunctionId::named(rest.get(..length.parse().ok()?)?)
        };
        let entry = |(name, address): (String, _)| {
            Some((address, FunctionId::named(&name).or_else(|| unmangled(&name))?))
        };
        self.function_definitions().filter_map(entry).collect()
    }

    /// Its table pairs each name with a slot, which numbers the stub too. A stub must jump through that slot.
    fn dispatch_stubs(&self) -> Option<Vec<(FileAddress, FunctionId)>> {
        let (first_stub, stubs) = self.section("wtext")?;
        let (first_name, names) = self.section(".rodata")?;
        let words = self.section(".data.rel.ro")?.1.as_chunks().0;
        let entry = |pair: &[[u8; 8]]| {
            let [name, slot] = [pair[0], pair[1]].map(u64::from_le_bytes);
            let name = bytes::c_string(names, name.checked_sub(first_name.0)? as usize)?;
            let function = FunctionId::named(str::from_utf8(name).ok()?)?;
            let offset = usize::from(u16::try_from(slot).ok()?) * DISPATCH_STUB_SIZE;
            let stub = stubs.get(offset..offset + DISPATCH_STUB_SIZE)?;
            (slot_of_stub(stub)? == slot).then(|| (first_stub.plus(offset as u64), function))
        };
        Some(words.windows(2).filter_map(entry).collect())
    }
}

/// From its `jmp *OFFSET(%r11)`.
fn slot_of_stub(stub: &[u8]) -> Option<u64> {
    let offset = (0..stub.len()).find_map(|start| match stub[start..] {
        [0x41, 0xff, 0x23, ..] => Some(0),
        [0x41, 0xff, 0x63, offset, ..] => Some(offset.into()),
        [0x41, 0xff, 0xa3, a, b, c, d, ..] => Some(u32::from_le_bytes([a, b, c, d])),
        _ => None,
    });
    Some(u64::from(offset?) / 8)
}

impl LoadedModule {
    fn api_function_at(&self, address: CodeAddress) -> Option<FunctionId> {
        let entries = self.module.api_entries();
        Some(entries[entries.binary_search_by_key(&self.to_file(address), |entry| entry.0).ok()?].1)
    }

    fn api_entries(&self) -> impl Iterator<Item = (CodeAddress, FunctionId)> {
        self.module.api_entries().iter().map(|&(address, function)| (self.to_run_time(address), function))
    }
}

impl ModuleMap {
    /// The function whose first instruction this is.
    pub fn api_function_at(&self, address: CodeAddress) -> Option<FunctionId> {
        self.given_entries.get(&address).copied().or_else(|| self.at(address)?.api_function_at(address))
    }

    /// Each call passes exactly one of these.
    pub fn api_entries(&self) -> Vec<(CodeAddress, FunctionId)> {
        let is_glvnd = self.iter().any(|loaded| loaded.module.file_name().starts_with("libGLX."));
        let mut entries: Vec<_> = self.given_entries.iter().map(|(&address, &id)| (address, id)).collect();
        let mut forwarders = Vec::new();
        for loaded in self.iter() {
            // In libglvnd, libGL's functions of GLX only jump to where `glXGetProcAddress` leads.
            let forwards = is_glvnd && loaded.module.file_name().starts_with("libGL.");
            for entry in loaded.api_entries() {
                let is_forwarder = forwards && entry.1.name().starts_with("glX");
                if is_forwarder { &mut forwarders } else { &mut entries }.push(entry);
            }
        }
        let of_glx =
            entries.iter().map(|entry| entry.1).filter(|id| is_glvnd && id.name().starts_with("glX"));
        let reached: Vec<_> = of_glx.collect();
        entries.extend(forwarders.into_iter().filter(|(_, function)| !reached.contains(function)));
        entries
    }

    /// `*GetProcAddress` has given the program this address.
    pub fn learn_api_entry(&mut self, address: CodeAddress, function: FunctionId) {
        Arc::make_mut(&mut self.given_entries).insert(address, function);
    }

    /// The addresses of the libraries that implement an API.
    pub fn api_libraries(&self) -> Vec<Range<u64>> {
        let libraries = self.iter().filter(|loaded| loaded.module.implements_api());
        let range = |loaded: &LoadedModule| {
            let extent = loaded.module.extent();
            loaded.to_run_time(extent.start).0..loaded.to_run_time(extent.end).0
        };
        libraries.map(range).collect()
    }
}
