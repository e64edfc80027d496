//! An expression of any language, with its names already bound to variables and types.

use wavebreak_api::Space;

use super::fortran::{Intrinsic, Subscript};
use super::scope::Symbol;
use crate::value::{Type, Value};

pub type Operand = Box<Expression>;

#[derive(Clone)]
pub enum Expression {
    Constant(Value),
    Symbol(Symbol),
    /// `$N`, counted from 1.
    History(usize),
    /// `$$N`, counted back from the last value.
    Recent(usize),
    /// A register or a convenience variable, without its `$`.
    Dollar(String),
    /// Has no value, but a size and a description.
    Type(Type),
    Unary(UnaryOperator, Operand),
    Binary(BinaryOperator, Operand, Operand),
    And(Operand, Operand),
    Or(Operand, Operand),
    Conditional {
        condition: Operand,
        then: Operand,
        otherwise: Operand,
    },
    Sequence(Operand, Operand),
    /// `=`, or with an operator `+=` and its like.
    Assign {
        operator: Option<BinaryOperator>,
        target: Operand,
        source: Operand,
    },
    /// `++` or `--` after its operand.
    Postfix(BinaryOperator, Operand),
    /// Of a structure, or of what a pointer points to.
    Member(Operand, String),
    /// `.*` and `->*`.
    PointedMember(Operand, Operand),
    Index(Operand, Operand),
    Call(Operand, Vec<Expression>),
    Cast(CastKind, Type, Operand),
    SizeOf(Operand),
    AlignOf(Operand),
    /// `first@count`.
    Repeat(Operand, Operand),
    /// `{1, 2, 3}`.
    Array(Vec<Expression>),
    /// `{type} address`.
    At(Type, Operand),
    /// `space#address`.
    InSpace(Space, Operand),
    /// Fortran's `array(i, first:last)`, and a substring.
    Section(Operand, Vec<Subscript>),
    /// Fortran's `object%name`.
    Component(Operand, String),
    /// An operator or an intrinsic function of Fortran.
    Intrinsic(Intrinsic, Vec<Expression>),
}

impl Expression {
    /// The operands of `a, b, c`; any other expression is its own only one.
    pub fn comma_separated(&self) -> Vec<&Expression> {
        let (mut rest, mut parts) = (self, Vec::new());
        while let Expression::Sequence(before, last) = rest {
            parts.push(&**last);
            rest = before;
        }
        parts.push(rest);
        parts.reverse();
        parts
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOperator {
    Plus,
    Negate,
    Not,
    Complement,
    Dereference,
    AddressOf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOperator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    BitAnd,
    BitOr,
    BitXor,
    Compare(Comparison),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Comparison {
    /// `order` is `None` when either side is a NaN.
    pub fn holds(self, order: Option<std::cmp::Ordering>) -> bool {
        let Some(order) = order else { return self == Comparison::NotEqual };
        match self {
            Comparison::Equal => order.is_eq(),
            Comparison::NotEqual => order.is_ne(),
            Comparison::Less => order.is_lt(),
            Comparison::LessOrEqual => order.is_le(),
            Comparison::Greater => order.is_gt(),
            Comparison::GreaterOrEqual => order.is_ge(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CastKind {
    /// A C cast or `static_cast`, which moves a pointer between a class and its bases.
    Static,
    Dynamic,
    Reinterpret,
}

impl UnaryOperator {
    /// As C++ writes it after `operator`.
    pub fn spelling(self) -> &'static str {
        match self {
            UnaryOperator::Plus => "+",
            UnaryOperator::Negate => "-",
            UnaryOperator::Not => "!",
            UnaryOperator::Complement => "~",
            UnaryOperator::Dereference => "*",
            UnaryOperator::AddressOf => "&",
        }
    }
}

impl BinaryOperator {
    /// As C++ writes it after `operator`.
    pub fn spelling(self) -> &'static str {
        match self {
            BinaryOperator::Add => "+",
            BinaryOperator::Subtract => "-",
            BinaryOperator::Multiply => "*",
            BinaryOperator::Divide => "/",
            BinaryOperator::Remainder => "%",
            BinaryOperator::ShiftLeft => "<<",
            BinaryOperator::ShiftRight => ">>",
            BinaryOperator::BitAnd => "&",
            BinaryOperator::BitOr => "|",
            BinaryOperator::BitXor => "^",
            BinaryOperator::Compare(Comparison::Equal) => "==",
            BinaryOperator::Compare(Comparison::NotEqual) => "!=",
            BinaryOperator::Compare(Comparison::Less) => "<",
            BinaryOperator::Compare(Comparison::LessOrEqual) => "<=",
            BinaryOperator::Compare(Comparison::Greater) => ">",
            BinaryOperator::Compare(Comparison::GreaterOrEqual) => ">=",
        }
    }
}
