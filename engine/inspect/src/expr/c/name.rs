//! Names: qualified, with template arguments, quoted, and those of operators.

use anyhow::{Result, anyhow};

use super::cursor::Parser;
use super::lexer::Token;
use crate::expr::scope::Symbol;
use crate::expr::tree::Expression;

impl Parser<'_> {
    pub fn symbol(&mut self) -> Result<Expression> {
        if let (&Token::Quoted(file), true, &Token::Word(name)) =
            (self.peek(), self.sees_at(1, "::"), self.peek_at(2))
            && self.scope.find(file).is_none()
        {
            self.position += 3;
            return self
                .scope
                .in_file(file, name)
                .ok_or_else(|| anyhow!("No symbol \"{name}\" in file \"{file}\"."));
        }
        let name = self.qualified_name().ok_or_else(|| self.syntax_error())?;
        match self.scope.require(&name)? {
            Expression::Symbol(Symbol::Variable(module, variable))
                if variable.is_parameter && self.sees("@") && self.sees_at(1, "entry") =>
            {
                self.position += 2;
                Ok(Expression::Symbol(Symbol::OnEntry(module, variable)))
            }
            found => Ok(found),
        }
    }

    pub fn member_name(&mut self) -> Result<String> {
        let mut name = self.name_part().ok_or_else(|| self.syntax_error())?;
        while self.take("::") {
            name = format!("{name}::{}", self.name_part().ok_or_else(|| self.syntax_error())?);
        }
        Ok(name)
    }

    /// Takes `::a::b<c>::d`, up to any `::*`.
    pub fn qualified_name(&mut self) -> Option<String> {
        let mut name = String::from(if self.take("::") { "::" } else { "" });
        loop {
            name += &self.name_part()?;
            self.template_arguments(&mut name);
            if !self.sees("::") || self.sees_at(1, "*") {
                return Some(name);
            }
            self.position += 1;
            name += "::";
        }
    }

    fn name_part(&mut self) -> Option<String> {
        let (part, length) = match (self.peek(), self.peek_at(1)) {
            (Token::Word("operator"), Token::Punctuation(opening @ ("(" | "["))) => {
                (format!("operator{opening}{}", if *opening == "(" { ')' } else { ']' }), 3)
            }
            (Token::Word("operator"), Token::Punctuation(operator)) if self.scope.is_cplusplus() => {
                (format!("operator{operator}"), 2)
            }
            (Token::Word(word) | Token::Quoted(word), _) => (word.to_string(), 1),
            (Token::Punctuation("~"), Token::Word(class)) => (format!("~{class}"), 2),
            _ => return None,
        };
        self.position += length;
        Some(part)
    }

    /// Appends `<...>` to `name` if that makes a name, and is not a comparison.
    fn template_arguments(&mut self, name: &mut String) {
        let Some(length) = self.angle_brackets() else { return };
        let (first, last) = (&self.tokens[self.position], &self.tokens[self.position + length - 1]);
        let instance = format!("{name}{}", &self.text[first.start..last.end]);
        let is_operand =
            |found| !matches!(found, Expression::Type(_) | Expression::Symbol(Symbol::Function(..)));
        if self.sees_at(length, "::") || !self.scope.find(name).is_some_and(is_operand) {
            *name = instance;
            self.position += length;
        }
    }

    /// How many tokens there are from a `<` to the `>` that closes it.
    fn angle_brackets(&self) -> Option<usize> {
        let mut depth = 0;
        for ahead in 0.. {
            depth += match self.peek_at(ahead) {
                Token::Punctuation("<") => 1,
                _ if ahead == 0 => return None,
                Token::Punctuation(">") => -1,
                Token::Punctuation(">>") => -2,
                Token::End => return None,
                _ => 0,
            };
            if depth <= 0 {
                return (depth == 0).then_some(ahead + 1);
            }
        }
        None
    }
}
