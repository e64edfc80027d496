//! C's operators, by precedence climbing.

use anyhow::{Result, bail};
use wavebreak_api::Space;

use super::cursor::Parser;
use super::lexer::{Token, operator_word};
use crate::expr::scope::Scope;
use crate::expr::tree::{BinaryOperator, CastKind, Comparison, Expression, Operand, UnaryOperator};
use crate::value::Value;

/// Parses an expression or a type's name, binding the names in it.
pub fn parse(text: &str, scope: &Scope) -> Result<Expression> {
    let mut parser = Parser::new(text, scope)?;
    let expression = parser.type_or_expression()?;
    if *parser.peek() != Token::End {
        return Err(parser.syntax_error());
    }
    Ok(expression)
}

#[derive(Clone, Copy)]
enum Infix {
    Or,
    And,
    Binary(BinaryOperator),
    Repeat,
    PointedMember,
}

/// An infix operator and its precedence; a higher one binds more tightly.
fn infix(spelling: &str) -> Option<(Infix, u8)> {
    let binary = |operator, precedence| (Infix::Binary(operator), precedence);
    let compare = |comparison, precedence| binary(BinaryOperator::Compare(comparison), precedence);
    Some(match spelling {
        "||" => (Infix::Or, 1),
        "&&" => (Infix::And, 2),
        "|" => binary(BinaryOperator::BitOr, 3),
        "^" => binary(BinaryOperator::BitXor, 4),
        "&" => binary(BinaryOperator::BitAnd, 5),
        "==" => compare(Comparison::Equal, 6),
        "!=" => compare(Comparison::NotEqual, 6),
        "<" => compare(Comparison::Less, 7),
        "<=" => compare(Comparison::LessOrEqual, 7),
        ">" => compare(Comparison::Greater, 7),
        ">=" => compare(Comparison::GreaterOrEqual, 7),
        "<<" => binary(BinaryOperator::ShiftLeft, 8),
        ">>" => binary(BinaryOperator::ShiftRight, 8),
        "@" => (Infix::Repeat, 9),
        "+" => binary(BinaryOperator::Add, 10),
        "-" => binary(BinaryOperator::Subtract, 10),
        "*" => binary(BinaryOperator::Multiply, 11),
        "/" => binary(BinaryOperator::Divide, 11),
        "%" => binary(BinaryOperator::Remainder, 11),
        ".*" | "->*" => (Infix::PointedMember, 12),
        _ => return None,
    })
}

fn prefix(spelling: &str) -> Option<UnaryOperator> {
    Some(match spelling {
        "+" => UnaryOperator::Plus,
        "-" => UnaryOperator::Negate,
        "!" => UnaryOperator::Not,
        "~" => UnaryOperator::Complement,
        "*" => UnaryOperator::Dereference,
        "&" => UnaryOperator::AddressOf,
        _ => return None,
    })
}

fn step(spelling: &str) -> Option<BinaryOperator> {
    match spelling {
        "++" => Some(BinaryOperator::Add),
        "--" => Some(BinaryOperator::Subtract),
        _ => None,
    }
}

impl Parser<'_> {
    /// The next token as an operator, or nothing.
    fn operator(&self) -> &'static str {
        match self.peek() {
            Token::Punctuation(punctuation) => punctuation,
            Token::Word(word) if self.scope.is_cplusplus() => operator_word(word).unwrap_or_default(),
            _ => "",
        }
    }

    pub fn type_or_expression(&mut self) -> Result<Expression> {
        let start = self.position;
        if let Some(named) = self.type_name()?
            && (self.sees(")") || *self.peek() == Token::End)
        {
            return Ok(Expression::Type(named));
        }
        self.position = start;
        self.sequence()
    }

    fn sequence(&mut self) -> Result<Expression> {
        let mut expression = self.assignment()?;
        while self.take(",") {
            expression = Expression::Sequence(expression.into(), self.assignment()?.into());
        }
        Ok(expression)
    }

    fn assignment(&mut self) -> Result<Expression> {
        let target = self.conditional()?;
        let operator = match self.operator().strip_suffix('=').map(|rest| (rest, infix(rest))) {
            Some(("", _)) => None,
            Some((_, Some((Infix::Binary(operator), _)))) => Some(operator),
            _ => return Ok(target),
        };
        self.position += 1;
        let source = self.nested(Self::assignment)?.into();
        Ok(Expression::Assign { operator, target: target.into(), source })
    }

    fn conditional(&mut self) -> Result<Expression> {
        let condition = self.binary(0)?;
        if !self.take("?") {
            return Ok(condition);
        }
        let then = self.nested(Self::sequence)?.into();
        self.expect(":")?;
        let otherwise = self.nested(Self::conditional)?.into();
        Ok(Expression::Conditional { condition: condition.into(), then, otherwise })
    }

    /// Takes the operators that bind more tightly than `above`.
    fn binary(&mut self, above: u8) -> Result<Expression> {
        let mut expression = self.unary()?;
        while let Some((operator, precedence)) = infix(self.operator())
            && precedence > above
        {
            self.position += 1;
            let (left, right) = (expression.into(), self.nested(|parser| parser.binary(precedence))?.into());
            expression = match operator {
                Infix::Or => Expression::Or(left, right),
                Infix::And => Expression::And(left, right),
                Infix::Binary(operator) => Expression::Binary(operator, left, right),
                Infix::Repeat => Expression::Repeat(left, right),
                Infix::PointedMember => Expression::PointedMember(left, right),
            };
        }
        Ok(expression)
    }

    fn operand(&mut self) -> Result<Operand> {
        self.nested(Self::unary).map(Box::new)
    }

    fn unary(&mut self) -> Result<Expression> {
        if let Some(operator) = prefix(self.operator()) {
            self.position += 1;
            return Ok(Expression::Unary(operator, self.operand()?));
        }
        if let Some(operator) = step(self.operator()) {
            self.position += 1;
            let source = Expression::Constant(Value::int(1)).into();
            return Ok(Expression::Assign { operator: Some(operator), target: self.operand()?, source });
        }
        if self.take("sizeof") {
            return Ok(Expression::SizeOf(self.measured()?));
        }
        if self.take("_Alignof") || self.take("alignof") {
            return Ok(Expression::AlignOf(self.measured()?));
        }
        if let Some(target) = self.enclosed_type("(", ")")? {
            return Ok(Expression::Cast(CastKind::Static, target, self.operand()?));
        }
        if let Some(target) = self.enclosed_type("{", "}")? {
            return Ok(Expression::At(target, self.operand()?));
        }
        if let Some(space) = self.space_prefix()? {
            return Ok(Expression::InSpace(space, self.operand()?));
        }
        self.postfix()
    }

    /// What `sizeof` applies to.
    fn measured(&mut self) -> Result<Operand> {
        match self.enclosed_type("(", ")")? {
            Some(named) => Ok(Expression::Type(named).into()),
            None => self.operand(),
        }
    }

    fn space_prefix(&mut self) -> Result<Option<Space>> {
        let (&Token::Word(name), true) = (self.peek(), self.sees_at(1, "#")) else { return Ok(None) };
        let Some(space) = Space::ALL.into_iter().find(|space| space.name() == name) else {
            bail!(
                "Address space {name} not recognized; there are {}.",
                Space::ALL.map(Space::name).join(", ")
            );
        };
        self.position += 2;
        Ok(Some(space))
    }

    fn postfix(&mut self) -> Result<Expression> {
        let mut expression = self.primary()?;
        loop {
            expression = if self.take("[") {
                Expression::Index(expression.into(), self.closed_by("]")?)
            } else if self.take("(") {
                Expression::Call(expression.into(), self.list_closed_by(")", Self::assignment)?)
            } else if self.take(".") || self.take("->") {
                Expression::Member(expression.into(), self.member_name()?)
            } else if let Some(operator) = step(self.operator()) {
                self.position += 1;
                Expression::Postfix(operator, expression.into())
            } else {
                return Ok(expression);
            };
        }
    }

    fn closed_by(&mut self, closing: &str) -> Result<Operand> {
        let expression = self.nested(Self::sequence)?;
        self.expect(closing)?;
        Ok(expression.into())
    }

    fn primary(&mut self) -> Result<Expression> {
        if let Some(value) = self.literal()? {
            return Ok(Expression::Constant(value));
        }
        if let Token::Dollar(name) = *self.peek() {
            self.position += 1;
            return Ok(dollar(name));
        }
        if self.take("(") {
            return self.closed_by(")").map(|inner| *inner);
        }
        if self.take("{") {
            return self.list_closed_by("}", Self::assignment).map(Expression::Array);
        }
        match self.cast_by_name()? {
            Some(cast) => Ok(cast),
            None => self.symbol(),
        }
    }

    /// `static_cast<T>(value)` and its like, and `T(value)`.
    fn cast_by_name(&mut self) -> Result<Option<Expression>> {
        let kind = match self.peek() {
            Token::Word("static_cast" | "const_cast") => CastKind::Static,
            Token::Word("dynamic_cast") => CastKind::Dynamic,
            Token::Word("reinterpret_cast") => CastKind::Reinterpret,
            _ => return self.functional_cast(),
        };
        self.position += 1;
        let target = self.enclosed_type("<", ">")?.ok_or_else(|| self.syntax_error())?;
        self.expect("(")?;
        Ok(Some(Expression::Cast(kind, target, self.closed_by(")")?)))
    }

    fn functional_cast(&mut self) -> Result<Option<Expression>> {
        let start = self.position;
        if let Some(target) = self.type_specifier()?
            && self.take("(")
        {
            return Ok(Some(Expression::Cast(CastKind::Static, target, self.closed_by(")")?)));
        }
        self.position = start;
        Ok(None)
    }
}

/// What follows a `$`: the value history, a register or a convenience variable.
pub fn dollar(name: &str) -> Expression {
    match (name, name.parse(), name.strip_prefix('$').map(str::parse)) {
        ("", ..) | (_, Ok(0), _) => Expression::Recent(0),
        ("$", ..) => Expression::Recent(1),
        (_, Ok(number), _) => Expression::History(number),
        (.., Some(Ok(back))) => Expression::Recent(back),
        _ => Expression::Dollar(name.to_owned()),
    }
}
