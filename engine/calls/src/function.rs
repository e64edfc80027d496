//! A function's signature, and where a call puts each argument.

use std::sync::{LazyLock, OnceLock};

use wavebreak_api::{Api, CallKind};

use crate::table::{Table, items};
use crate::{CType, Role, Shape};

static FUNCTIONS: LazyLock<Table> = LazyLock::new(|| Table::new(include_str!("../tables/functions.txt")));
static PARSED: LazyLock<Vec<OnceLock<Box<Function>>>> =
    LazyLock::new(|| FUNCTIONS.rows().iter().map(|_| OnceLock::new()).collect());

// The System V ABI, section 3.2.3.
const INTEGER_REGISTERS: usize = 6;
const VECTOR_REGISTERS: usize = 8;
const WORD: u64 = 8;
const LARGEST_IN_REGISTERS: u64 = 16;

/// A function's row in the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FunctionId(u16);

#[derive(Debug)]
pub struct Function {
    pub id: FunctionId,
    pub name: &'static str,
    pub api: Api,
    pub kinds: Vec<CallKind>,
    pub result: CType,
    pub parameters: Vec<Parameter>,
    pub role: Role,
}

#[derive(Debug)]
pub struct Parameter {
    pub name: &'static str,
    pub ty: CType,
    pub place: Place,
    pub(crate) group: Option<&'static str>,
}

/// Where an argument begins, at the function's first instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// Among rdi, rsi, rdx, rcx, r8 and r9. A small structure goes on in the next.
    Integer(usize),
    Vector(usize),
    /// So many bytes above the stack pointer.
    Stack(u64),
}

impl FunctionId {
    /// Takes a library's symbol too. A name that is plainly no API's costs no reading of the table.
    pub fn named(name: &str) -> Option<FunctionId> {
        let unversioned = name.trim_end_matches("R0600").trim_end_matches("R0000");
        api_of(name).and_then(|_| FUNCTIONS.position(unversioned)).map(|row| FunctionId(row as u16))
    }

    pub fn all() -> impl Iterator<Item = FunctionId> {
        (0..FUNCTIONS.rows().len() as u16).map(FunctionId)
    }

    pub fn number(self) -> u16 {
        self.0
    }

    pub fn numbered(number: u16) -> Option<FunctionId> {
        (usize::from(number) < FUNCTIONS.rows().len()).then_some(FunctionId(number))
    }

    pub fn name(self) -> &'static str {
        FUNCTIONS.rows()[usize::from(self.0)].0
    }

    pub fn function(self) -> &'static Function {
        PARSED[usize::from(self.0)].get_or_init(|| Box::new(Function::parse(self)))
    }
}

impl Function {
    fn parse(id: FunctionId) -> Function {
        let (name, rest) = FUNCTIONS.rows()[usize::from(id.0)];
        let mut columns = rest.split('\t');
        let [kinds, result, parameters] = [(); 3].map(|()| columns.next().unwrap_or_default());
        let kind_named = |word| Some(CallKind::NAMED.iter().find(|(_, name)| *name == word)?.0);

        let mut layout = Layout::returning(CType(result));
        let parameter = |item: &'static str| {
            let mut parts = item.split(':');
            let (ty, name) = (CType(parts.next()?), parts.next()?);
            Some(Parameter { name, ty, place: layout.place(ty), group: parts.next() })
        };
        let mut function = Function {
            id,
            name,
            api: api_of(name).unwrap_or(Api::OpenGl),
            kinds: items(kinds).filter_map(kind_named).collect(),
            result: CType(result),
            parameters: items(parameters).filter_map(parameter).collect(),
            role: Role::default(),
        };
        function.role = Role::of(&function);
        function
    }

    pub fn position_of(&self, parameter: &str) -> Option<usize> {
        self.parameters.iter().position(|candidate| candidate.name == parameter)
    }
}

fn api_of(name: &str) -> Option<Api> {
    let prefixes = [
        ("gl", Api::OpenGl),
        ("egl", Api::OpenGl),
        ("cl", Api::OpenCl),
        ("hip", Api::Hip),
        ("hiprtc", Api::Hip),
    ];
    let fits = |prefix| name.strip_prefix(prefix).is_some_and(|rest| rest.starts_with(char::is_uppercase));
    prefixes.into_iter().find_map(|(prefix, api)| fits(prefix).then_some(api))
}

/// What the arguments so far have taken.
struct Layout {
    integers: usize,
    vectors: usize,
    stack: u64,
}

impl Layout {
    /// The address for a large result comes first, as the return address does on the stack.
    fn returning(result: CType) -> Layout {
        Layout { integers: usize::from(result.size() > LARGEST_IN_REGISTERS), vectors: 0, stack: WORD }
    }

    /// No structure that fits into registers has floating-point members.
    fn place(&mut self, ty: CType) -> Place {
        let (size, is_float) = (ty.size().max(1), matches!(ty.shape(), Shape::Float { .. }));
        let words = size.div_ceil(WORD);
        if is_float && self.vectors < VECTOR_REGISTERS {
            self.vectors += 1;
            Place::Vector(self.vectors - 1)
        } else if !is_float
            && size <= LARGEST_IN_REGISTERS
            && self.integers + words as usize <= INTEGER_REGISTERS
        {
            self.integers += words as usize;
            Place::Integer(self.integers - words as usize)
        } else {
            self.stack += words * WORD;
            Place::Stack(self.stack - words * WORD)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_function_is_found_and_each_argument_has_a_size() {
        // Video hardware of the 1990s, whose types no registry defines.
        let ids = FunctionId::all().filter(|id| !id.name().ends_with("SGIX"));
        for function in ids.map(FunctionId::function) {
            assert_eq!(FunctionId::named(function.name), Some(function.id), "{}", function.name);
            for parameter in &function.parameters {
                assert!(parameter.ty.size() > 0, "{}: {parameter:?}", function.name);
            }
        }
    }

    #[test]
    fn a_structure_takes_two_registers_or_goes_to_the_stack() {
        use Place::{Integer, Stack};
        let launch = FunctionId::named("hipLaunchKernel").unwrap().function();
        let places: Vec<_> = launch.parameters.iter().map(|parameter| parameter.place).collect();
        assert_eq!(places, [Integer(0), Integer(1), Integer(3), Integer(5), Stack(8), Stack(16)]);
    }
}
