//! Our rows against gimli's, on real libraries and on random instructions.

use std::path::Path;

use gimli::{
    BaseAddresses, CieOrFde, DebugFrame, EhFrame, LittleEndian, RegisterRule, UnwindContext, UnwindSection,
};
use proptest::prelude::*;

use super::row::CfaRule;
use super::*;
use crate::location::Bytes;
use crate::warnings::Warnings;

type Rules = (CfaRule, Vec<(u64, Rule)>);

fn translate<'a>(row: &gimli::UnwindTableRow<usize>, section: &impl UnwindSection<Bytes<'a>>) -> Rules {
    let bytes =
        |expression: &gimli::UnwindExpression<usize>| expression.get(section).unwrap().0.slice().into();
    let cfa = match row.cfa() {
        &gimli::CfaRule::RegisterAndOffset { register, offset } => {
            CfaRule::Register { register: register.0.into(), offset, space: Space::Global }
        }
        gimli::CfaRule::Expression(expression) => CfaRule::Expression(bytes(expression)),
    };
    let rule = |rule: &RegisterRule<usize>| match rule {
        RegisterRule::Undefined => Rule::Undefined,
        RegisterRule::SameValue => Rule::SameValue,
        RegisterRule::Offset(offset) => Rule::Offset(*offset),
        RegisterRule::ValOffset(offset) => Rule::ValueOffset(*offset),
        RegisterRule::Register(other) => Rule::Register(other.0.into()),
        RegisterRule::Expression(expression) => Rule::Expression(bytes(expression)),
        RegisterRule::ValExpression(expression) => Rule::ValueExpression(bytes(expression)),
        other => panic!("{other:?}"),
    };
    let mut rules: Vec<_> =
        row.registers().map(|(register, found)| (register.0.into(), rule(found))).collect();
    rules.sort_by_key(|(register, _)| *register);
    (cfa, rules)
}

fn rules_at(module: &Module, pc: u64) -> Rules {
    match &module.unwinder_from_table(FileAddress(pc)).unwrap().unwrap().0 {
        Method::Table(row) => (row.cfa.clone(), row.rules.clone()),
        Method::Code(_) => unreachable!(),
    }
}

#[test]
fn every_row_of_the_c_library_is_as_gimli_reads_it() {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let library = maps.split_whitespace().find(|word| word.contains("/libc.so")).unwrap();
    let module = Module::open(Path::new(library)).unwrap();
    let (address, bytes) = module.section(".eh_frame").unwrap();
    let (section, bases) =
        (EhFrame::new(bytes, LittleEndian), BaseAddresses::default().set_eh_frame(address.0));
    let (mut entries, mut context, mut starts) = (section.entries(&bases), UnwindContext::new(), Vec::new());
    while let Some(entry) = entries.next().unwrap() {
        let CieOrFde::Fde(entry) = entry else { continue };
        let entry = entry.parse(EhFrame::cie_from_offset).unwrap();
        starts.push((entry.initial_address(), entry.offset()));
        let mut rows = entry.rows(&section, &bases, &mut context).unwrap();
        while let Some(row) = rows.next_row().unwrap() {
            for pc in [row.start_address(), row.end_address() - 1].into_iter().filter(|pc| row.contains(*pc))
            {
                assert_eq!(rules_at(&module, pc), translate(row, &section), "at {pc:#x}");
            }
        }
    }
    starts.sort_unstable();
    assert!(starts.len() > 1000);
    let section = Section { flavour: Flavour::EhFrame, address: address.0, bytes };
    assert_eq!(section.index(module.warnings()), starts);
    assert_eq!(module.take_warnings(), [""; 0]);
}

/// A `.debug_frame` whose one function covers 0x1000 to 0x2000.
fn debug_frame(augmentation: &str, instructions: &[u8]) -> Vec<u8> {
    let record = |body: Vec<u8>| [&(body.len() as u32).to_le_bytes()[..], &body].concat();
    let factors_and_rules = [0, 8, 0, 1, 0x78, 16, 0x0c, 7, 8, 0x90, 1];
    let common = [&[0xff, 0xff, 0xff, 0xff, 4], augmentation.as_bytes(), &factors_and_rules].concat();
    let function = [&[0; 4][..], &0x1000u64.to_le_bytes(), &0x1000u64.to_le_bytes(), instructions].concat();
    [record(common), record(function)].concat()
}

fn row_in(bytes: &[u8], pc: u64) -> Result<Rules> {
    let section = Section { flavour: Flavour::DebugFrame, address: 0, bytes };
    let (_, offset) = *section.index(&Warnings::new("test")).first().context("no entry")?;
    interpret::row_at(section, &section.description(offset)?, pc).map(|row| (row.cfa, row.rules))
}

fn any_instruction() -> impl Strategy<Value = Vec<u8>> {
    let of = |opcodes: &'static [u8]| prop::sample::select(opcodes);
    let (register, operand) = (0..17u8, 0..128u8);
    prop_oneof![
        (0x41..0x48u8).prop_map(|advance| vec![advance]),
        of(&[0x00, 0x0a, 0x0b]).prop_map(|opcode| vec![opcode]),
        (register.clone(), operand.clone()).prop_map(|(register, offset)| vec![0x80 | register, offset]),
        register.clone().prop_map(|register| vec![0xc0 | register]),
        (of(&[0x02, 0x06, 0x07, 0x08, 0x0d, 0x0e, 0x13, 0x2e]), register.clone())
            .prop_map(|(a, b)| vec![a, b]),
        (of(&[0x05, 0x09, 0x0c, 0x11, 0x12, 0x14, 0x15]), register.clone(), operand)
            .prop_map(|(opcode, register, operand)| vec![opcode, register, operand]),
        (of(&[0x10, 0x16]), register).prop_map(|(opcode, register)| vec![opcode, register, 1, 0x35]),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn random_instructions_give_the_rows_that_gimli_finds(
        instructions in prop::collection::vec(any_instruction(), 0..16),
        pc in 0x1000..0x1020u64,
    ) {
        let bytes = debug_frame("", &instructions.concat());
        let (section, mut context) = (DebugFrame::new(&bytes, LittleEndian), UnwindContext::new());
        match section.unwind_info_for_address(&BaseAddresses::default(), &mut context, pc, DebugFrame::cie_from_offset) {
            Ok(row) => prop_assert_eq!(row_in(&bytes, pc).unwrap(), translate(row, &section)),
            Err(gimli::Error::StackFull) => {}
            Err(error) => prop_assert!(row_in(&bytes, pc).is_err(), "gimli says: {error}"),
        }
    }

    #[test]
    fn damage_never_panics(noise: Vec<u8>, place: prop::sample::Index, byte: u8) {
        let mut bytes = debug_frame("", &noise);
        *place.get_mut(&mut bytes) = byte;
        let _ = row_in(&bytes, 0x1fff);
    }
}

#[test]
fn amds_frame_address_keeps_its_space_when_its_register_changes() {
    // def_aspace_cfa s32+0 in private_wave, advance 4, def_cfa_register s33
    let bytes = debug_frame("[llvm:v0.0]", &[0x30, 64, 0, 6, 0x44, 0x0d, 65]);
    let rule = |register| CfaRule::Register { register, offset: 0, space: Space::PrivateWave };
    assert_eq!([0x1003, 0x1004].map(|pc| row_in(&bytes, pc).unwrap().0), [rule(64), rule(65)]);
}
