//! One debugging information entry (DIE), and typed access to its attributes, relatives and name.

use std::ops::Range;
use std::sync::Arc;

use gimli::{AttributeValue, DebuggingInformationEntry, DwAt, DwTag, UnitOffset};
use wavebreak_api::SourceLine;

use super::unit::UnitId;
use super::{DebugInfo, Unit, UnitHandle};
use crate::bytes::{self, Reader};
use crate::names::ANONYMOUS_NAMESPACE;
use crate::{FileAddress, Language};

/// An instance, its abstract origin and that one's declaration make three; link-time optimisation adds more.
pub(super) const LONGEST_LINEAGE: usize = 8;
const DEEPEST_NAME: usize = 32;

#[derive(Clone)]
pub(crate) struct Die<'a> {
    pub(crate) unit: Unit<'a>,
    entry: DebuggingInformationEntry<Reader>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct DieId(UnitId, UnitOffset);

/// A [`Die`] that keeps its module's debug information alive.
#[derive(Clone)]
pub(crate) struct DieHandle {
    unit: UnitHandle,
    offset: UnitOffset,
}

impl DieHandle {
    pub(crate) fn get(&self) -> Option<Die<'_>> {
        self.unit.get().die(self.offset)
    }

    pub(crate) fn offset(&self) -> UnitOffset {
        self.offset
    }

    pub(crate) fn info(&self) -> &Arc<DebugInfo> {
        self.unit.get().info
    }
}

impl Unit<'_> {
    pub(crate) fn die_id(self, offset: UnitOffset) -> DieId {
        DieId(self.id, offset)
    }
}

impl<'a> Die<'a> {
    pub(super) fn new(unit: Unit<'a>, entry: DebuggingInformationEntry<Reader>) -> Die<'a> {
        Die { unit, entry }
    }

    pub(crate) fn id(&self) -> DieId {
        self.unit.die_id(self.offset())
    }

    pub(crate) fn handle(&self) -> DieHandle {
        DieHandle { unit: self.unit.handle(), offset: self.offset() }
    }

    pub(crate) fn offset(&self) -> UnitOffset {
        self.entry.offset()
    }

    pub(crate) fn tag(&self) -> DwTag {
        self.entry.tag()
    }

    pub(crate) fn has(&self, attribute: DwAt) -> bool {
        self.entry.has_attr(attribute)
    }

    pub(crate) fn value(&self, attribute: DwAt) -> Option<AttributeValue<Reader>> {
        self.entry.attr_value(attribute)
    }

    pub(crate) fn flag(&self, attribute: DwAt) -> bool {
        matches!(self.entry.attr_value_raw(attribute), Some(AttributeValue::Flag(true)))
    }

    pub(crate) fn unsigned(&self, attribute: DwAt) -> Option<u64> {
        self.entry.attr(attribute)?.udata_value()
    }

    /// A constant. The fixed-size forms do not say whether they are signed; compilers mean them unsigned.
    pub(crate) fn integer(&self, attribute: DwAt) -> Option<i128> {
        match self.entry.attr_value_raw(attribute)? {
            AttributeValue::Sdata(number) => Some(number.into()),
            AttributeValue::Data16(number) => Some(number as i128),
            value => value.udata_value().map(i128::from),
        }
    }

    pub(crate) fn string(&self, attribute: DwAt) -> Option<String> {
        self.unit.bytes(&self.entry.attr_value_raw(attribute)?).map(bytes::text)
    }

    pub(crate) fn name(&self) -> Option<String> {
        self.string(gimli::DW_AT_name)
    }

    pub(crate) fn address(&self, attribute: DwAt) -> Option<FileAddress> {
        let address = self.unit.gimli().attr_address(self.value(attribute)?);
        self.unit.info.warnings.check("an address", address)?.map(FileAddress)
    }

    pub(crate) fn reference(&self, attribute: DwAt) -> Option<Die<'a>> {
        self.unit.follow(self.entry.attr_value_raw(attribute)?)
    }

    pub(crate) fn source_line(&self, file: DwAt, line: DwAt) -> Option<SourceLine> {
        let file = self.unit.source_file(self.unsigned(file)?)?.clone();
        Some(SourceLine { file, line: self.unsigned(line)? as u32 })
    }

    pub(crate) fn declaration(&self) -> Option<SourceLine> {
        self.lineage().declaration()
    }

    /// Its code, without what the linker discarded.
    pub(crate) fn ranges(&self) -> Vec<Range<FileAddress>> {
        let info = self.unit.info;
        let ranges = info.warnings.check("a range list", self.unit.gimli().die_ranges(&self.entry));
        let ranges =
            ranges.into_iter().flatten().map_while(|range| info.warnings.check("a range list", range));
        let ranges = ranges.map(|range| FileAddress(range.begin)..FileAddress(range.end));
        ranges.filter(|range| !range.is_empty() && info.code.contains(&range.start)).collect()
    }

    /// Where execution enters its `ranges`. The first range is the hot one.
    pub(crate) fn entry(&self, ranges: &[Range<FileAddress>]) -> Option<FileAddress> {
        let stated = self.address(gimli::DW_AT_entry_pc);
        stated
            .filter(|entry| ranges.iter().any(|range| range.contains(entry)))
            .or(Some(ranges.first()?.start))
    }

    pub(crate) fn children(&self) -> impl Iterator<Item = Die<'a>> + use<'a> {
        let unit = self.unit;
        let cursor =
            unit.gimli().unit.entries_at_offset(self.offset()).ok().filter(|_| self.entry.has_children());
        let mut cursor = cursor.and_then(|mut cursor| cursor.next_entry().is_ok().then_some(cursor));
        let mut last = None;
        std::iter::from_fn(move || {
            let cursor = cursor.as_mut()?;
            let step =
                if last.is_none() { cursor.next_entry().map(drop) } else { cursor.next_sibling().map(drop) };
            unit.info.warnings.check("an entry", step)?;
            // A damaged sibling pointer must not lead backwards.
            let entry = cursor.current().filter(|entry| Some(entry.offset()) > last)?;
            last = Some(entry.offset());
            Some(Die::new(unit, entry.clone()))
        })
        .fuse()
    }

    pub(crate) fn children_tagged(&self, tags: &'static [DwTag]) -> impl Iterator<Item = Die<'a>> + use<'a> {
        self.children().filter(|child| tags.contains(&child.tag()))
    }

    /// The wanted entries below this one, leaving out nested functions.
    pub(crate) fn descendants(&self, is_wanted: impl Fn(DwTag) -> bool) -> impl Iterator<Item = Die<'a>> {
        let mut found = Vec::new();
        let mut walk = || -> gimli::Result<()> {
            let mut entries = self.unit.gimli().unit.entries_raw(Some(self.offset()))?;
            let mut nested_function_depth = isize::MAX;
            while !entries.is_empty() && (entries.next_depth() > 0 || entries.next_offset() == self.offset())
            {
                let (offset, depth) = (entries.next_offset(), entries.next_depth());
                let Some(abbreviation) = entries.read_abbreviation()? else { continue };
                entries.skip_attributes(abbreviation.attributes())?;
                if depth == 0 || depth > nested_function_depth {
                    continue;
                }
                nested_function_depth =
                    if abbreviation.tag() == gimli::DW_TAG_subprogram { depth } else { isize::MAX };
                if is_wanted(abbreviation.tag()) {
                    found.push(offset);
                }
            }
            Ok(())
        };
        self.unit.info.warnings.check("a function", walk());
        let unit = self.unit;
        found.into_iter().filter_map(move |offset| unit.die(offset))
    }

    /// This entry and those that it inherits attributes from.
    pub(crate) fn lineage(&self) -> Lineage<'a> {
        let parent = |die: &Die<'a>| {
            let links = [gimli::DW_AT_abstract_origin, gimli::DW_AT_specification, gimli::DW_AT_signature];
            links.into_iter().find_map(|link| die.reference(link))
        };
        Lineage(std::iter::successors(Some(self.clone()), parent).take(LONGEST_LINEAGE).collect())
    }

    /// The language that it was written in, which after link-time optimisation is not its unit's.
    pub(crate) fn source_language(&self) -> Language {
        self.lineage().dies().iter().rev().find_map(|die| die.unit.stated_language()).unwrap_or_default()
    }

    pub(crate) fn is_named_type(&self) -> bool {
        super::outline::is_named_type(self.tag())
    }

    /// The namespace that this entry opens, if it is a `using namespace`.
    pub(crate) fn imported_namespace(&self) -> Option<String> {
        self.reference(gimli::DW_AT_import)
            .filter(|_| self.tag() == gimli::DW_TAG_imported_module)?
            .qualified_name()
    }

    /// The namespace, type or function that directly holds it.
    pub(crate) fn container(&self) -> Option<Die<'a>> {
        self.unit.die(self.unit.outline().container_of(self.offset())?)
    }

    /// Its name after those of the namespaces and types around its declaration.
    pub(crate) fn qualified_name(&self) -> Option<String> {
        self.name_without(|_| false)
    }

    /// The same as source code spells it, without inline namespaces.
    pub(crate) fn spelled_name(&self) -> Option<String> {
        self.name_without(|container| container.flag(gimli::DW_AT_export_symbols))
    }

    fn name_without(&self, is_left_out: impl Fn(&Lineage) -> bool) -> Option<String> {
        let mut lineage = self.lineage();
        let mut parts = vec![lineage.own_name()?];
        for _ in 0..DEEPEST_NAME {
            let Some(container) = lineage.naming_container() else { break };
            lineage = container.lineage();
            if container.tag() != gimli::DW_TAG_enumeration_type || container.flag(gimli::DW_AT_enum_class) {
                let Some(name) = lineage.own_name() else { break };
                parts.extend((!is_left_out(&lineage)).then_some(name));
            }
        }
        parts.reverse();
        Some(parts.join("::"))
    }
}

/// An entry followed by its abstract origin and its declaration.
pub(crate) struct Lineage<'a>(Vec<Die<'a>>);

impl<'a> Lineage<'a> {
    pub(crate) fn dies(&self) -> &[Die<'a>] {
        &self.0
    }

    /// The first that has the attribute.
    pub(crate) fn holder(&self, attribute: DwAt) -> Option<&Die<'a>> {
        self.0.iter().find(|die| die.has(attribute))
    }

    pub(crate) fn flag(&self, attribute: DwAt) -> bool {
        self.0.iter().any(|die| die.flag(attribute))
    }

    fn string(&self, attribute: DwAt) -> Option<String> {
        self.holder(attribute)?.string(attribute)
    }

    pub(crate) fn name(&self) -> Option<String> {
        self.string(gimli::DW_AT_name)
    }

    pub(crate) fn linkage_name(&self) -> Option<String> {
        self.string(gimli::DW_AT_linkage_name).or_else(|| self.string(gimli::DW_AT_MIPS_linkage_name))
    }

    /// A definition leaves out the file or the line where it equals its declaration's.
    pub(crate) fn declaration(&self) -> Option<SourceLine> {
        let line = self.holder(gimli::DW_AT_decl_line)?.unsigned(gimli::DW_AT_decl_line)? as u32;
        let holder = self.holder(gimli::DW_AT_decl_file)?;
        Some(SourceLine {
            file: holder.unit.source_file(holder.unsigned(gimli::DW_AT_decl_file)?)?.clone(),
            line,
        })
    }

    fn own_name(&self) -> Option<String> {
        let is_namespace = self.0[0].tag() == gimli::DW_TAG_namespace;
        self.name().or_else(|| is_namespace.then(|| ANONYMOUS_NAMESPACE.to_owned()))
    }

    fn naming_container(&self) -> Option<Die<'a>> {
        let declaration = self.0.last()?;
        let has_scopes = !matches!(declaration.unit.stated_language(), Some(Language::C | Language::OpenCl));
        has_scopes
            .then(|| declaration.container())?
            .filter(|container| container.tag() != gimli::DW_TAG_subprogram || self.is_fortran_procedure())
    }

    /// A dot marks what the compiler outlined, which is named after its host already.
    fn is_fortran_procedure(&self) -> bool {
        self.0[0].source_language() == Language::Fortran
            && self.0.last().is_some_and(|declaration| declaration.tag() == gimli::DW_TAG_subprogram)
            && self.own_name().is_some_and(|name| !name.contains('.'))
    }
}
