//! Split DWARF: finds the unit that a skeleton stands for, in a `.dwp` package or its own `.dwo` file.

use std::path::Path;

use gimli::{Dwarf, DwarfPackage, DwoId, SectionId};

use super::file::{self, DwarfFile};
use super::{DebugInfo, Unit};
use crate::bytes::{self, Reader};
use crate::elf::Elf;
use crate::warnings::Trouble;

pub(super) fn load(skeleton: Unit, id: DwoId) -> Option<DwarfFile> {
    let info = skeleton.info;
    let packaged = info.package.get_or_init(|| open_package(info)).as_ref().and_then(|package| {
        info.warnings.check("the .dwp file", package.find_cu(id, &info.main.dwarf)).flatten()
    });
    Some(DwarfFile::new(packaged.or_else(|| open_object(skeleton))?, &info.warnings))
}

fn open_package(info: &DebugInfo) -> Option<DwarfPackage<Reader>> {
    let module = info.module_path.as_ref()?;
    let paths = [Some(module.clone()), module.canonicalize().ok()].into_iter().flatten();
    let elf = paths.map(|path| path.with_added_extension("dwp")).find_map(|path| open(info, &path))?;
    let section = |id: SectionId| Ok::<_, gimli::Error>(file::section(&elf, id.dwo_name()));
    info.warnings.check("the .dwp file", DwarfPackage::load(section, bytes::empty()))
}

fn open_object(skeleton: Unit) -> Option<Dwarf<Reader>> {
    let (info, root) = (skeleton.info, skeleton.root()?);
    let name = root.value(gimli::DW_AT_dwo_name).or_else(|| root.value(gimli::DW_AT_GNU_dwo_name))?;
    let name = bytes::path(skeleton.bytes(&name)?);
    let where_built = skeleton.directory().join(name);
    // The build directory may have moved along with the program.
    let beside = info.module_path.as_deref().and_then(Path::parent).into_iter().flat_map(|directory| {
        [
            directory.join(&where_built),
            directory.join(name),
            directory.join(name.file_name().unwrap_or_default()),
        ]
    });
    let Some(elf) = std::iter::once(where_built.clone()).chain(beside).find_map(|path| open(info, &path))
    else {
        let message =
            format_args!("{} is missing, so its code has lines but no variables.", where_built.display());
        info.warnings.report(Trouble::MissingFile, message);
        return None;
    };
    let mut dwarf = file::sections(&elf, SectionId::dwo_name);
    dwarf.make_dwo(&info.main.dwarf);
    Some(dwarf)
}

fn open(info: &DebugInfo, path: &Path) -> Option<Elf> {
    Elf::open(path, info.warnings.clone()).ok()
}
