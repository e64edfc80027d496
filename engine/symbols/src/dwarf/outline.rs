//! One quick pass over a unit, which notes what it defines under which name, and what encloses what.

use gimli::{Abbreviation, AttributeValue, DwTag, EntriesRaw, UnitOffset};
use rustc_hash::FxHashMap;

use super::die::LONGEST_LINEAGE;
use super::{DieId, Unit};
use crate::bytes::Reader;
use crate::names::NameHash;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EntryKind {
    /// One that has code.
    Function,
    InlinedCall,
    /// One outside any function, defined or only declared.
    Variable,
    Type,
    Enumerator,
    Namespace,
}

struct Entry {
    offset: u32,
    name: NameHash,
    kind: EntryKind,
}

/// A namespace, type or function that has children.
struct Container {
    offset: u32,
    end: u32,
    parent: Option<u32>,
}

#[derive(Default)]
pub(crate) struct Outline {
    entries: Vec<Entry>,
    /// By offset.
    containers: Vec<Container>,
    /// The mark of an optimised unit.
    pub(crate) has_location_lists: bool,
    pub(crate) has_locals: bool,
}

impl Outline {
    pub(super) fn read(unit: Unit) -> Outline {
        let mut scan =
            Scan { unit, outline: Outline::default(), open: Vec::new(), names: FxHashMap::default() };
        unit.info.warnings.check("a unit's entries", scan.run());
        scan.outline
    }

    pub(super) fn names(&self) -> impl Iterator<Item = NameHash> {
        self.entries.iter().map(|entry| entry.name)
    }

    pub(crate) fn of_kind(&self, kind: EntryKind) -> impl Iterator<Item = UnitOffset> {
        self.entries
            .iter()
            .filter(move |entry| entry.kind == kind)
            .map(|entry| UnitOffset(entry.offset as usize))
    }

    pub(super) fn named(&self, name: NameHash) -> impl Iterator<Item = (EntryKind, UnitOffset)> {
        let entries = self.entries.iter().filter(move |entry| entry.name == name);
        entries.map(|entry| (entry.kind, UnitOffset(entry.offset as usize)))
    }

    pub(super) fn container_of(&self, offset: UnitOffset) -> Option<UnitOffset> {
        let offset = offset.0 as u32;
        let before = self.containers.partition_point(|container| container.offset < offset).checked_sub(1)?;
        let parent = |container: &&Container| Some(&self.containers[container.parent? as usize]);
        let mut around = std::iter::successors(Some(&self.containers[before]), parent);
        around.find(|container| offset < container.end).map(|container| UnitOffset(container.offset as usize))
    }
}

pub(super) fn is_named_type(tag: DwTag) -> bool {
    is_aggregate(tag) || matches!(tag, gimli::DW_TAG_typedef | gimli::DW_TAG_base_type)
}

fn is_aggregate(tag: DwTag) -> bool {
    matches!(
        tag,
        gimli::DW_TAG_structure_type
            | gimli::DW_TAG_class_type
            | gimli::DW_TAG_union_type
            | gimli::DW_TAG_enumeration_type
    )
}

fn is_container(tag: DwTag) -> bool {
    is_aggregate(tag)
        || matches!(tag, gimli::DW_TAG_namespace | gimli::DW_TAG_module | gimli::DW_TAG_subprogram)
}

struct Scan<'a> {
    unit: Unit<'a>,
    outline: Outline,
    open: Vec<OpenContainer>,
    /// Of the entries that others take their names from; many inlined calls share one.
    names: FxHashMap<DieId, Option<NameHash>>,
}

struct OpenContainer {
    index: u32,
    depth: isize,
    is_in_function: bool,
}

impl<'a> Scan<'a> {
    fn run(&mut self) -> gimli::Result<()> {
        let mut entries = self.unit.gimli().unit.entries_raw(None)?;
        while !entries.is_empty() {
            let (offset, depth) = (entries.next_offset().0 as u32, entries.next_depth());
            let Some(abbreviation) = entries.read_abbreviation()? else {
                if let Some(closed) = self.open.pop_if(|open| open.depth >= entries.next_depth()) {
                    self.outline.containers[closed.index as usize].end = offset;
                }
                continue;
            };
            let is_in_function = self.open.last().is_some_and(|open| open.is_in_function);
            match self.classify(abbreviation, is_in_function) {
                Some(kind) => {
                    let name = self.read_name(self.unit, &mut entries, abbreviation, 0)?;
                    self.outline.entries.extend(name.map(|name| Entry { offset, name, kind }));
                }
                None => entries.skip_attributes(abbreviation.attributes())?,
            }
            if abbreviation.has_children() && is_container(abbreviation.tag()) {
                let (index, parent) =
                    (self.outline.containers.len() as u32, self.open.last().map(|open| open.index));
                let is_in_function = is_in_function || abbreviation.tag() == gimli::DW_TAG_subprogram;
                self.outline.containers.push(Container { offset, end: u32::MAX, parent });
                self.open.push(OpenContainer { index, depth, is_in_function });
            }
        }
        Ok(())
    }

    fn classify(&mut self, abbreviation: &Abbreviation, is_in_function: bool) -> Option<EntryKind> {
        let has = |name| abbreviation.attributes().iter().any(|attribute| attribute.name() == name);
        let has_code = || has(gimli::DW_AT_low_pc) || has(gimli::DW_AT_ranges);
        match abbreviation.tag() {
            gimli::DW_TAG_subprogram => has_code().then_some(EntryKind::Function),
            gimli::DW_TAG_inlined_subroutine => has_code().then_some(EntryKind::InlinedCall),
            gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter if is_in_function => {
                self.outline.has_locals = true;
                self.outline.has_location_lists =
                    self.outline.has_location_lists || has_location_list(abbreviation);
                None
            }
            _ if is_in_function => None,
            gimli::DW_TAG_variable | gimli::DW_TAG_constant => Some(EntryKind::Variable),
            gimli::DW_TAG_enumerator => Some(EntryKind::Enumerator),
            gimli::DW_TAG_namespace | gimli::DW_TAG_module => Some(EntryKind::Namespace),
            tag => (is_named_type(tag) && !has(gimli::DW_AT_declaration)).then_some(EntryKind::Type),
        }
    }

    /// Reads all of an entry's attributes, and follows its origin if it has no name of its own.
    fn read_name(
        &mut self,
        unit: Unit<'a>,
        entries: &mut EntriesRaw<Reader>,
        abbreviation: &Abbreviation,
        hops: usize,
    ) -> gimli::Result<Option<NameHash>> {
        let attributes = abbreviation.attributes();
        let position = |wanted: &[gimli::DwAt]| attributes.iter().position(|it| wanted.contains(&it.name()));
        let origin = || position(&[gimli::DW_AT_abstract_origin, gimli::DW_AT_specification]);
        let Some(index) = position(&[gimli::DW_AT_name]).or_else(origin) else {
            entries.skip_attributes(attributes)?;
            return Ok((abbreviation.tag() == gimli::DW_TAG_subprogram).then(|| NameHash::of(b"")));
        };
        entries.skip_attributes(&attributes[..index])?;
        let value = entries.read_attribute(attributes[index])?.raw_value();
        entries.skip_attributes(&attributes[index + 1..])?;
        let name = unit.unterminated(&value).map(NameHash::of).or_else(|| self.name_at(unit, &value, hops));
        // A function must be listed even when its name is lost.
        Ok(name.or(Some(NameHash::of(b""))))
    }

    fn name_at(
        &mut self,
        from: Unit<'a>,
        reference: &AttributeValue<Reader>,
        hops: usize,
    ) -> Option<NameHash> {
        let (unit, offset) = from.locate(reference).filter(|_| hops < LONGEST_LINEAGE)?;
        if let Some(name) = self.names.get(&unit.die_id(offset)) {
            return *name;
        }
        let mut entries = unit.gimli().unit.entries_raw(Some(offset)).ok()?;
        let abbreviation = entries.read_abbreviation().ok()??;
        let name = self.read_name(unit, &mut entries, abbreviation, hops + 1).ok()?;
        self.names.insert(unit.die_id(offset), name);
        name
    }
}

fn has_location_list(abbreviation: &Abbreviation) -> bool {
    abbreviation.attributes().iter().any(|attribute| {
        attribute.name() == gimli::DW_AT_location
            && matches!(
                attribute.form(),
                gimli::DW_FORM_sec_offset | gimli::DW_FORM_loclistx | gimli::DW_FORM_data4
            )
    })
}
