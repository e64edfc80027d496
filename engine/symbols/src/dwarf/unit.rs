//! One unit, and what has been learnt about it so far.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use gimli::{AttributeValue, DebugLineOffset, DwTag, Section, UnitHeader, UnitOffset, UnitType};
use wavebreak_api::SourceFile;

use super::file::DwarfFile;
use super::outline::{EntryKind, Outline};
use super::{DebugInfo, Die, LineTable, source_files, split};
use crate::address::RangeTable;
use crate::bytes::{self, Reader};
use crate::warnings::Trouble;
use crate::{FileAddress, Language, Producer};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct UnitId {
    pub(super) file: FileId,
    pub(super) index: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum FileId {
    Main,
    Supplement,
    Split { skeleton: u32 },
}

pub(super) struct UnitData {
    /// Without its line program, which is parsed only when needed.
    gimli: gimli::Unit<Reader>,
    tag: DwTag,
    language: Option<Language>,
    line_program: Option<DebugLineOffset>,
    producer: OnceLock<Producer>,
    files: OnceLock<Vec<Option<SourceFile>>>,
    lines: OnceLock<LineTable>,
    outline: OnceLock<Outline>,
    functions: OnceLock<RangeTable<UnitOffset>>,
    split: OnceLock<Option<Box<DwarfFile>>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Unit<'a> {
    pub(crate) info: &'a Arc<DebugInfo>,
    pub(super) file: &'a DwarfFile,
    pub(super) id: UnitId,
    data: &'a UnitData,
}

/// A [`Unit`] that keeps its module's debug information alive.
#[derive(Clone)]
pub(crate) struct UnitHandle {
    info: Arc<DebugInfo>,
    id: UnitId,
}

impl UnitHandle {
    pub(crate) fn get(&self) -> Unit<'_> {
        self.info.unit(self.id).expect("a unit that was read once stays readable")
    }
}

impl<'a> Unit<'a> {
    pub(super) fn new(info: &'a Arc<DebugInfo>, file: &'a DwarfFile, id: UnitId) -> Option<Unit<'a>> {
        let slot = file.slots.get(id.index as usize)?;
        let read = || {
            let mut data = info.warnings.check("a unit", UnitData::read(file, &slot.header))?;
            if let FileId::Split { skeleton } = id.file {
                data.adopt(info, &info.main_unit(skeleton)?.data.gimli)?;
            }
            Some(Box::new(data))
        };
        Some(Unit { info, file, id, data: slot.data.get_or_init(read).as_ref()? })
    }

    pub(crate) fn handle(self) -> UnitHandle {
        UnitHandle { info: self.info.clone(), id: self.id }
    }

    pub(crate) fn gimli(self) -> gimli::UnitRef<'a, Reader> {
        self.data.gimli.unit_ref(&self.file.dwarf)
    }

    pub(crate) fn encoding(self) -> gimli::Encoding {
        self.data.gimli.encoding()
    }

    pub(crate) fn root(self) -> Option<Die<'a>> {
        self.die(self.data.gimli.header.root_offset())
    }

    pub(crate) fn die(self, offset: UnitOffset) -> Option<Die<'a>> {
        self.info.warnings.check("an entry", self.data.gimli.entry(offset)).map(|entry| Die::new(self, entry))
    }

    pub(crate) fn is_compile_unit(&self) -> bool {
        matches!(self.data.tag, gimli::DW_TAG_compile_unit | gimli::DW_TAG_skeleton_unit)
    }

    /// The units that dwz makes state none.
    pub(crate) fn stated_language(self) -> Option<Language> {
        self.data.language
    }

    pub(crate) fn language(self) -> Language {
        self.data.language.unwrap_or_default()
    }

    pub(crate) fn producer(self) -> &'a Producer {
        let text = || self.root()?.string(gimli::DW_AT_producer);
        self.data.producer.get_or_init(|| Producer::parse(&text().unwrap_or_default()))
    }

    /// Where the compiler ran.
    pub(crate) fn directory(self) -> &'a Path {
        bytes::path(self.skeleton().data.gimli.comp_dir.as_deref().unwrap_or_default())
    }

    /// The unit that holds this one's lines: itself, unless it is split.
    pub(crate) fn skeleton(self) -> Unit<'a> {
        match self.id.file {
            FileId::Split { skeleton } => self.info.main_unit(skeleton).unwrap_or(self),
            _ => self,
        }
    }

    /// The unit that holds this one's entries: itself, unless it is a skeleton.
    pub(crate) fn full(self) -> Unit<'a> {
        self.split_units().find(Unit::is_compile_unit).unwrap_or(self)
    }

    pub(super) fn split_units(self) -> impl Iterator<Item = Unit<'a>> {
        let count = self.split_file().map_or(0, |file| file.slots.len() as u32);
        let file = FileId::Split { skeleton: self.id.index };
        (0..count).filter_map(move |index| self.info.unit(UnitId { file, index }))
    }

    pub(super) fn split_file(self) -> Option<&'a DwarfFile> {
        let id = self.data.gimli.dwo_id.filter(|_| self.id.file == FileId::Main)?;
        self.data.split.get_or_init(|| split::load(self, id).map(Box::new)).as_deref()
    }

    pub(super) fn line_program(self) -> Option<gimli::IncompleteLineProgram<Reader>> {
        let unit = &self.data.gimli;
        let (directory, name) = (unit.comp_dir.clone(), unit.name.clone());
        let program =
            self.file.dwarf.debug_line.program(self.data.line_program?, unit.address_size(), directory, name);
        self.info.warnings.check("a line table", program)
    }

    pub(crate) fn lines(self) -> &'a LineTable {
        let unit = self.skeleton();
        unit.data.lines.get_or_init(|| LineTable::read(unit))
    }

    /// By their numbers in the line table.
    pub(crate) fn files(self) -> &'a [Option<SourceFile>] {
        // A split type unit has a table of its own.
        let unit = if self.is_compile_unit() { self.skeleton() } else { self };
        unit.data.files.get_or_init(|| source_files::read(unit))
    }

    pub(crate) fn source_file(self, index: u64) -> Option<&'a SourceFile> {
        self.files().get(index as usize)?.as_ref()
    }

    pub(crate) fn outline(self) -> &'a Outline {
        self.data.outline.get_or_init(|| Outline::read(self))
    }

    pub(super) fn has_outline(self) -> bool {
        self.data.outline.get().is_some()
    }

    pub(crate) fn function_at(self, address: FileAddress) -> Option<UnitOffset> {
        let functions = self.data.functions.get_or_init(|| {
            let dies = self.outline().of_kind(EntryKind::Function).filter_map(|offset| self.die(offset));
            dies.flat_map(|die| die.ranges().into_iter().map(move |range| (range, die.offset()))).collect()
        });
        functions.at(address).next().copied()
    }

    pub(crate) fn follow(self, reference: AttributeValue<Reader>) -> Option<Die<'a>> {
        let (unit, offset) = self.locate(&reference)?;
        unit.die(offset)
    }

    pub(super) fn locate(self, reference: &AttributeValue<Reader>) -> Option<(Unit<'a>, UnitOffset)> {
        let in_section = |id: FileId, file: &DwarfFile, offset: gimli::DebugInfoOffset| {
            let unit = self.info.unit(UnitId { file: id, index: file.index_at(offset.0)? })?;
            Some((unit, offset.to_unit_offset(&unit.data.gimli.header)?))
        };
        match *reference {
            AttributeValue::UnitRef(offset) => Some((self, offset)),
            AttributeValue::DebugInfoRef(offset) => in_section(self.id.file, self.file, offset),
            AttributeValue::DebugInfoRefSup(offset) => {
                in_section(FileId::Supplement, self.info.supplement.as_ref()?, offset)
            }
            AttributeValue::DebugTypesRef(signature) => {
                let unit =
                    self.info.unit(UnitId { index: self.file.index_of_signature(signature)?, ..self.id })?;
                match unit.data.gimli.type_() {
                    UnitType::Type { type_offset, .. } | UnitType::SplitType { type_offset, .. } => {
                        Some((unit, type_offset))
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// The string that an attribute holds or points to.
    pub(crate) fn bytes<'v>(self, value: &'v AttributeValue<Reader>) -> Option<&'v [u8]>
    where
        'a: 'v,
    {
        bytes::c_string(self.unterminated(value)?, 0).or_else(|| self.unterminated(value))
    }

    /// The same, but it may run on past the string's end, which spares looking for that.
    pub(super) fn unterminated<'v>(self, value: &'v AttributeValue<Reader>) -> Option<&'v [u8]>
    where
        'a: 'v,
    {
        let (dwarf, warnings) = (&self.file.dwarf, &self.info.warnings);
        let (table, offset) = match value {
            AttributeValue::String(string) => (string, 0),
            AttributeValue::DebugStrRef(offset) => (dwarf.debug_str.reader(), offset.0),
            AttributeValue::DebugStrRefSup(offset) => (dwarf.sup()?.debug_str.reader(), offset.0),
            AttributeValue::DebugLineStrRef(offset) => (dwarf.debug_line_str.reader(), offset.0),
            AttributeValue::DebugStrOffsetsIndex(index) => {
                (dwarf.debug_str.reader(), warnings.check("a name", self.gimli().string_offset(*index))?.0)
            }
            _ => return None,
        };
        warnings.check("a name", table.bytes().get(offset..).ok_or("it lies outside the table of strings"))
    }

    pub(crate) fn location_list(
        self,
        value: AttributeValue<Reader>,
    ) -> Vec<gimli::LocationListEntry<Reader>> {
        let warnings = &self.info.warnings;
        let list = warnings
            .check("a location list", self.file.with_locations().attr_locations(&self.data.gimli, value));
        list.flatten()
            .into_iter()
            .flatten()
            .map_while(|entry| warnings.check("a location list", entry))
            .collect()
    }
}

impl UnitData {
    /// Does what `gimli::Unit::new` does, except for parsing the line table's header.
    fn read(file: &DwarfFile, header: &UnitHeader<Reader>) -> gimli::Result<UnitData> {
        let (encoding, file_type) = (header.encoding(), file.dwarf.file_type);
        let mut unit = gimli::Unit {
            header: header.clone(),
            abbreviations: file.abbreviations(header)?,
            name: None,
            comp_dir: None,
            low_pc: 0,
            str_offsets_base: gimli::DebugStrOffsetsBase::default_for_encoding_and_file(encoding, file_type),
            addr_base: gimli::DebugAddrBase(0),
            loclists_base: gimli::DebugLocListsBase::default_for_encoding_and_file(encoding, file_type),
            rnglists_base: gimli::DebugRngListsBase::default_for_encoding_and_file(encoding, file_type),
            line_program: None,
            dwo_id: match header.type_() {
                UnitType::Skeleton(id) | UnitType::SplitCompilation(id) => Some(id),
                _ => None,
            },
        };
        let root = unit.entry(header.root_offset())?;
        let (mut language, mut line_program) = (None, None);
        for attribute in root.attrs() {
            match attribute.value() {
                AttributeValue::DebugStrOffsetsBase(base) => unit.str_offsets_base = base,
                AttributeValue::DebugAddrBase(base) => unit.addr_base = base,
                AttributeValue::DebugLocListsBase(base) => unit.loclists_base = base,
                AttributeValue::DebugRngListsBase(base) => unit.rnglists_base = base,
                AttributeValue::DwoId(id) => unit.dwo_id = Some(id),
                AttributeValue::DebugLineRef(offset) => line_program = Some(offset),
                AttributeValue::Language(stated) => language = Some(Language::from_dwarf(stated)),
                _ => {}
            }
        }
        let string = |name| file.dwarf.attr_string(&unit, root.attr_value(name)?).ok();
        (unit.name, unit.comp_dir) = (string(gimli::DW_AT_name), string(gimli::DW_AT_comp_dir));
        if let Some(low_pc) = root.attr_value(gimli::DW_AT_low_pc) {
            unit.low_pc = file.dwarf.attr_address(&unit, low_pc)?.unwrap_or(0);
        }
        Ok(UnitData {
            gimli: unit,
            tag: root.tag(),
            language,
            line_program,
            producer: OnceLock::new(),
            files: OnceLock::new(),
            lines: OnceLock::new(),
            outline: OnceLock::new(),
            functions: OnceLock::new(),
            split: OnceLock::new(),
        })
    }

    /// Takes over a skeleton's bases, unless this unit stems from another build.
    fn adopt(&mut self, info: &DebugInfo, skeleton: &gimli::Unit<Reader>) -> Option<()> {
        if self.gimli.dwo_id.is_some_and(|id| Some(id) != skeleton.dwo_id) {
            let message = "a .dwo file is from another build, so it is not used. Rebuild the program.";
            info.warnings.report(Trouble::MismatchedFile, message);
            return None;
        }
        self.gimli.copy_relocated_attributes(skeleton);
        Some(())
    }
}
