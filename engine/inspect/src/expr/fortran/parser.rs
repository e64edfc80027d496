//! Fortran's operators, by precedence climbing, with gdb's `*`, `&` and `@`.

use anyhow::{Result, anyhow, bail, ensure};

use super::{Intrinsic, Subscript, lexer, names};
use crate::expr::c::lexer::Token;
use crate::expr::c::{Parser, dollar};
use crate::expr::functions::CONVENIENCE_FUNCTIONS;
use crate::expr::scope::{Scope, Symbol};
use crate::expr::tree::{BinaryOperator, Comparison, Expression, UnaryOperator};
use crate::value::float::Real;
use crate::value::{Type, Value, fortran};

const NOT: u8 = 4;
const SIGN: u8 = 9;
const POWER: u8 = 10;
/// As in gdb, so that `set var x = 0.1` loses no digits.
const REAL_LITERAL_KIND: u64 = 8;

/// Parses an expression or a type's name, binding the names in it.
pub fn parse(text: &str, scope: &Scope) -> Result<Expression> {
    if let Some(ty) = intrinsic_type(text, scope) {
        return Ok(Expression::Type(ty));
    }
    let parser = &mut Parser::over(text, lexer::tokenize(text)?, scope)?;
    let mut expression = assignment(parser)?;
    while parser.take(",") {
        expression = Expression::Sequence(expression.into(), assignment(parser)?.into());
    }
    if *parser.peek() == Token::End { Ok(expression) } else { Err(parser.syntax_error()) }
}

/// `real`, `real*8` or `real(kind=8)`. No word is reserved in Fortran, so a variable comes first.
fn intrinsic_type(text: &str, scope: &Scope) -> Option<Type> {
    let text: String = text.to_lowercase().split_whitespace().collect();
    let (name, kind) = match text.split_once('*').or_else(|| text.strip_suffix(')')?.split_once("(kind=")) {
        Some((name, kind)) => (name, kind.parse().ok().filter(|kind| is_kind(*kind))?),
        None => (text.as_str(), fortran::DEFAULT_KIND),
    };
    let of_kind = match name {
        "integer" => fortran::integer,
        "real" => fortran::real,
        "complex" => fortran::complex,
        "logical" => fortran::logical,
        _ => return None,
    };
    matches!(names::declared(scope, name), Ok(None)).then(|| of_kind(kind))
}

fn is_kind(kind: u64) -> bool {
    matches!(kind, 1 | 2 | 4 | 8 | 16)
}

fn assignment(parser: &mut Parser) -> Result<Expression> {
    let target = binary(parser, 0)?;
    if !parser.take("=") {
        return Ok(target);
    }
    let data = |operand| Expression::Intrinsic(Intrinsic::Data, vec![operand]).into();
    let source = parser.nested(assignment)?;
    Ok(match target {
        Expression::Dollar(_) => {
            Expression::Assign { operator: None, target: target.into(), source: source.into() }
        }
        _ => Expression::Assign { operator: None, target: data(target), source: data(source) },
    })
}

#[derive(Clone, Copy)]
enum Infix {
    Intrinsic(Intrinsic),
    Repeat,
}

/// The next token as an infix operator, with its precedence; a higher one binds more tightly.
fn infix(parser: &Parser) -> Option<(Infix, u8)> {
    let Token::Punctuation(spelling) = *parser.peek() else { return None };
    let compare = |comparison| (Intrinsic::Binary(BinaryOperator::Compare(comparison)), 5);
    let (operation, precedence) = match spelling {
        ".eqv." => (Intrinsic::Equivalent, 1),
        ".neqv." => (Intrinsic::NotEquivalent, 1),
        ".or." => (Intrinsic::Or, 2),
        ".and." => (Intrinsic::And, 3),
        "==" => compare(Comparison::Equal),
        "/=" => compare(Comparison::NotEqual),
        "<" => compare(Comparison::Less),
        "<=" => compare(Comparison::LessOrEqual),
        ">" => compare(Comparison::Greater),
        ">=" => compare(Comparison::GreaterOrEqual),
        "//" => (Intrinsic::Concatenate, 6),
        "@" => return Some((Infix::Repeat, 7)),
        "+" => (Intrinsic::Binary(BinaryOperator::Add), 8),
        "-" => (Intrinsic::Binary(BinaryOperator::Subtract), 8),
        "*" => (Intrinsic::Binary(BinaryOperator::Multiply), SIGN),
        "/" => (Intrinsic::Binary(BinaryOperator::Divide), SIGN),
        "**" => (Intrinsic::Power, POWER),
        _ => return None,
    };
    Some((Infix::Intrinsic(operation), precedence))
}

/// Takes the operators that bind more tightly than `above`.
fn binary(parser: &mut Parser, above: u8) -> Result<Expression> {
    let mut left = unary(parser)?;
    while let Some((operator, precedence)) = infix(parser)
        && precedence > above
    {
        parser.position += 1;
        // `**` groups to the right.
        let right = operand(parser, precedence.min(POWER - 1))?;
        left = match operator {
            Infix::Intrinsic(operation) => Expression::Intrinsic(operation, vec![left, right]),
            Infix::Repeat => Expression::Repeat(left.into(), right.into()),
        };
    }
    Ok(left)
}

fn operand(parser: &mut Parser, above: u8) -> Result<Expression> {
    parser.nested(|parser| binary(parser, above))
}

fn unary(parser: &mut Parser) -> Result<Expression> {
    if parser.take(".not.") {
        Ok(Expression::Intrinsic(Intrinsic::Not, vec![operand(parser, NOT)?]))
    } else if parser.take("-") {
        Ok(Expression::Intrinsic(Intrinsic::Negate, vec![operand(parser, SIGN)?]))
    } else if parser.take("+") {
        operand(parser, SIGN)
    } else if parser.take("*") {
        Ok(Expression::Unary(UnaryOperator::Dereference, operand(parser, POWER)?.into()))
    } else if parser.take("&") {
        Ok(Expression::Unary(UnaryOperator::AddressOf, operand(parser, POWER)?.into()))
    } else {
        postfix(parser)
    }
}

fn postfix(parser: &mut Parser) -> Result<Expression> {
    let mut expression = primary(parser)?;
    loop {
        expression = if parser.take("%") {
            let Token::Word(name) = *parser.peek() else { return Err(parser.syntax_error()) };
            parser.position += 1;
            Expression::Component(expression.into(), name.to_owned())
        } else if !parser.take("(") {
            return Ok(expression);
        } else if is_callable(&expression) {
            Expression::Call(expression.into(), parser.list_closed_by(")", assignment)?)
        } else {
            Expression::Section(expression.into(), parser.list_closed_by(")", subscript)?)
        };
    }
}

fn is_callable(expression: &Expression) -> bool {
    match expression {
        Expression::Dollar(name) => CONVENIENCE_FUNCTIONS.contains(&name.as_str()),
        _ => matches!(expression, Expression::Symbol(Symbol::Function(..) | Symbol::Untyped(..))),
    }
}

fn subscript(parser: &mut Parser) -> Result<Subscript> {
    let optional = |parser: &mut Parser| {
        let is_left_out = [":", ",", ")"].iter().any(|end| parser.sees(end));
        (!is_left_out).then(|| binary(parser, 0)).transpose()
    };
    let first = optional(parser)?;
    if !parser.take(":") {
        return first.map(Subscript::Index).ok_or_else(|| parser.syntax_error());
    }
    let last = optional(parser)?;
    let step = parser.take(":").then(|| binary(parser, 0)).transpose()?;
    Ok(Subscript::Range { first, last, step })
}

fn argument(parser: &mut Parser) -> Result<Expression> {
    if matches!(parser.peek(), Token::Word(word) if word.eq_ignore_ascii_case("dim"))
        && parser.sees_at(1, "=")
    {
        parser.position += 2;
    }
    binary(parser, 0)
}

fn primary(parser: &mut Parser) -> Result<Expression> {
    let (token, error) = (parser.peek().clone(), parser.syntax_error());
    parser.position += 1;
    let constant = match token {
        Token::Integer(literal) => match kind(parser)? {
            Some(kind) => Value::of_bits(fortran::integer(kind), literal.value.into()),
            None => Value::fortran_integer(literal.value.into()),
        },
        Token::Float { digits, .. } => {
            let real = Real::parse(&digits.replace(['d', 'D'], "e"));
            let ty = fortran::real(kind(parser)?.unwrap_or(REAL_LITERAL_KIND));
            Value::of_real(ty, real.ok_or_else(|| anyhow!("Invalid number \"{digits}\"."))?)
        }
        Token::String { units, .. } => {
            Value::fortran_string(&units.into_iter().map(|unit| unit as u8).collect::<Vec<_>>())
        }
        Token::Punctuation(word @ (".true." | ".false.")) => Value::logical(word == ".true."),
        Token::Punctuation("(") => return parenthesised(parser),
        Token::Punctuation(opening @ ("[" | "(/")) => {
            let elements = parser.list_closed_by(if opening == "[" { "]" } else { "/)" }, argument)?;
            return Ok(Expression::Intrinsic(Intrinsic::Constructor, elements));
        }
        Token::Dollar(name) => return Ok(dollar(name)),
        Token::Word(name) => return named(parser, name),
        _ => return Err(error),
    };
    Ok(Expression::Constant(constant))
}

/// The `_8` or `_dp` after a number.
fn kind(parser: &mut Parser) -> Result<Option<u64>> {
    if !parser.take("_") {
        return Ok(None);
    }
    let kind = match *parser.peek() {
        Token::Integer(literal) => Some(literal.value),
        Token::Word(name) => match names::declared(parser.scope, &name.to_lowercase())? {
            Some(Expression::Symbol(Symbol::Variable(_, variable))) => {
                variable.constant.as_ref().and_then(|bytes| bytes.first()).map(|kind| u64::from(*kind))
            }
            _ => bail!("The kind {name} is not in the debug information; write its number."),
        },
        _ => None,
    };
    ensure!(kind.is_some_and(is_kind), "A number's kind is 1, 2, 4, 8 or 16.");
    parser.position += 1;
    Ok(kind)
}

/// An expression in parentheses, or a complex number.
fn parenthesised(parser: &mut Parser) -> Result<Expression> {
    let mut parts = parser.list_closed_by(")", assignment)?;
    match parts.len() {
        1 => Ok(parts.remove(0)),
        2 => Ok(Expression::Intrinsic(Intrinsic::Cmplx, parts)),
        _ => Err(parser.syntax_error()),
    }
}

/// A variable, a procedure, a type, `module::name`, or an intrinsic function with its arguments.
fn named(parser: &mut Parser, written: &str) -> Result<Expression> {
    let mut name = written.to_lowercase();
    let declared = names::declared(parser.scope, &name)?;
    // After a variable, as in `u(i::step)`, two colons are those of a range.
    let is_variable =
        matches!(declared, Some(Expression::Symbol(Symbol::Variable(..) | Symbol::InFrameOf(..))));
    let mut is_qualified = false;
    while let (false, true, &Token::Word(inner)) =
        (is_variable, parser.sees(":") && parser.sees_at(1, ":"), parser.peek_at(2))
    {
        parser.position += 3;
        (name, is_qualified) = (format!("{name}::{}", inner.to_lowercase()), true);
    }
    match (declared, Intrinsic::named(&name)) {
        _ if is_qualified => parser.scope.require(&name),
        (Some(declared), _) => Ok(declared),
        (None, Some(intrinsic)) if parser.take("(") => {
            Ok(Expression::Intrinsic(intrinsic, parser.list_closed_by(")", argument)?))
        }
        _ => parser.scope.find(&name).map_or_else(|| parser.scope.require(written), Ok),
    }
}
